// The coordinator of a Citus cluster as its workers' hub: the wrapper idgen_citus.
//
// A worker reaches it as Citus itself does, so there is no address or password to keep up to date.
// The connection is a superuser's, since a tag's owner may have no right to log in. That lends
// nothing: it only reserves from the tag of the same name, and a worker has no tags of its own.
#include "citus/cluster.h"
#include "remote/libpq.h"
#include "remote/providers/hub/channel.h"
#include "remote/source/provider.h"

namespace idgen {
namespace {

// The host, port, database and user, and then all other options as a connection string.
constexpr const char* kAddressQuery = R"(
SELECT n.nodename, n.nodeport, current_database(), current_user,
       concat_ws(' ', current_setting('citus.node_conninfo'), (
           SELECT authinfo FROM pg_dist_authinfo a
           WHERE a.rolename = current_user AND a.nodeid IN (n.nodeid, 0)
           ORDER BY a.nodeid DESC LIMIT 1))
FROM pg_dist_node n WHERE n.groupid = 0 AND n.noderole = 'primary')";

List* add_option(List* options, const char* name, const char* value) {
    return lappend(options, makeDefElem(pstrdup(name),
                                        reinterpret_cast<Node*>(makeString(pstrdup(value))), -1));
}

List* coordinator_options() {
    const std::span<const char*> row =
        citus::is_worker() ? citus::first_row(kAddressQuery) : std::span<const char*>();
    const auto others =
        row.empty() ? std::span<const PQconninfoOption>() : parse_conninfo(row.back());
    if (others.empty()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("source \"%s\" has no coordinator to connect to", citus::kServer),
                errdetail("It serves only the workers of a Citus cluster whose coordinator is in "
                          "pg_dist_node."));
    }
    List* options = NIL;
    bool has_host = false;
    for (const PQconninfoOption& option : others) {
        if (option.val != nullptr) {
            options = add_option(options, option.keyword, option.val);
            has_host |= strcmp(option.keyword, "host") == 0;
        }
    }
    // As in Citus, a host in citus.node_conninfo is the name that certificates must have.
    const std::array keywords = {has_host ? "hostaddr" : "host", "port", "dbname", "user"};
    for (std::size_t i = 0; i < keywords.size(); ++i) {
        options = add_option(options, keywords[i], row[i]);
    }
    return options;
}

constexpr SourceProvider kProvider{
    .name = "Citus",
    .wrapper = citus::kServer,
    .options = {[](std::string_view name) {
                    return name == kTimeoutOption ? OptionPlace::kServer : OptionPlace::kNowhere;
                },
                [](const SourceOption&) {}, "The only option is the server's timeout."},
    .new_channel = new_hub_channel,
    .module = &libpq_module,
    .implied_options = coordinator_options,
};

const SourceProviders::Row row(kProvider);

}  // namespace

IDGEN_FUNCTION(idgen_citus_validator) {
    validate_options(kProvider.options, fcinfo);
    PG_RETURN_VOID();
}

}  // namespace idgen
