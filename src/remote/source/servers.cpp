#include "remote/source/servers.h"

#include "server/datum.h"

namespace idgen {
namespace {

constexpr Micros kDefaultTimeout = 10 * kSecond;

const char* to_utf8(const char* text) {
    return GetDatabaseEncoding() == PG_SQL_ASCII
               ? text
               : pg_server_to_any(text, static_cast<int>(strlen(text)), PG_UTF8);
}

const SourceProvider& provider_of(const ForeignServer& server) {
    const SourceProvider* provider =
        find_source_provider(GetForeignDataWrapper(server.fdwid)->fdwname);
    if (provider == nullptr) {
        // Users create no server for a provider that finds its own address.
        const char* wrappers = SourceProviders::list([](const SourceProvider& known) {
            return known.implied_options == nullptr ? known.wrapper : nullptr;
        });
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("server \"%s\" is not a source of IDs", server.servername),
                errdetail("A source's foreign-data wrapper is %s.", wrappers));
    }
    return *provider;
}

const ForeignServer* usable_server(const SourceNames& sources, const char* name, Oid role,
                                   IfMissing if_missing) {
    const ForeignServer* server = GetForeignServerByName(name, if_missing == IfMissing::kSkip);
    if (server == nullptr) {
        return nullptr;
    }
    if (!may_use_foreign_server(server->serverid, role)) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for foreign server %s", name),
                errhint("Its owner can run GRANT USAGE ON FOREIGN SERVER %s TO %s.",
                        quote_identifier(name), quote_identifier(GetUserNameFromId(role, false))));
    }
    const SourceProvider& provider = provider_of(*server);
    if (provider.plural == nullptr && sources.count > 1) {
        const char* listable =
            SourceProviders::list([](const SourceProvider& known) { return known.plural; });
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("%s server \"%s\" cannot be one of several sources", provider.name, name),
                errdetail("Only %s can be listed together.", listable));
    }
    return server;
}

// The server's options, followed by those of the role's user mapping, or else PUBLIC's, if any.
List* options_for(const ForeignServer& server, Oid role) {
    for (const Oid user : {role, InvalidOid}) {
        if (SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(user),
                                  ObjectIdGetDatum(server.serverid))) {
            return list_concat(server.options, GetUserMapping(role, server.serverid)->options);
        }
    }
    return server.options;
}

// Returns the source's timeout.
Micros add_endpoint(StringInfo route, const ForeignServer& server, Oid owner, int sources) {
    Micros timeout = kDefaultTimeout;
    bool is_password_required = true;
    List* passed_on = NIL;
    ListCell* cell = nullptr;
    foreach (cell, options_for(server, owner)) {
        auto* option = static_cast<DefElem*>(lfirst(cell));
        if (option->defname == kTimeoutOption) {
            timeout = parse_timeout(defGetString(option));
        } else if (option->defname == kPasswordRequiredOption) {
            is_password_required = defGetBoolean(option);
        } else {
            passed_on = lappend(passed_on, option);
        }
    }

    const SourceProvider& provider = provider_of(server);
    if (provider.implied_options != nullptr) {
        passed_on = list_concat(passed_on, provider.implied_options());
    }
    // The server's owner must be a superuser too. A tag refers to its server by name, so after a
    // DROP SERVER another role could create one of that name and point it anywhere.
    const bool is_trusted = superuser_arg(owner) && superuser_arg(server.owner);
    const bool needs_password =
        provider.password_hint != nullptr && is_password_required && !is_trusted;
    // Several sources share the timeout, so that the caller is still waiting when the last is
    // tried.
    Endpoint::begin(route, provider.wrapper, needs_password, timeout / sources, server.servername);
    foreach (cell, passed_on) {
        auto* option = static_cast<DefElem*>(lfirst(cell));
        // A prefix must give the same key in every database encoding.
        const char* value = defGetString(option);
        Endpoint::add_option(route, option->defname,
                             option->defname == kKeyPrefixOption ? to_utf8(value) : value);
    }
    Endpoint::end(route);
    return timeout;
}

}  // namespace

SourceNames::SourceNames(std::string_view source) {
    List* list = NIL;
    if (!SplitGUCList(c_string(source), ',', &list)) {
        complaint = "It must be names of foreign servers, separated by commas.";
        return;
    }
    if (list_length(list) > kMaxSources) {
        complaint = psprintf("It must name at most %d servers.", kMaxSources);
        return;
    }
    ListCell* cell = nullptr;
    foreach (cell, list) {
        const auto* name = static_cast<const char*>(lfirst(cell));
        const std::string_view view = name;
        if (view.empty() || view.size() >= NAMEDATALEN) {
            complaint = psprintf("A server's name has 1 to %d bytes.", NAMEDATALEN - 1);
        } else if (std::find(all().begin(), all().end(), view) != all().end()) {
            complaint = "It names a server twice.";
        }
        names[count++] = name;
    }
}

std::uint64_t SourceNames::hash() const {
    std::uint64_t hash = 0;
    for (const char* name : all()) {
        hash = hash_text(name, hash) | 1U;
    }
    return hash;
}

void require_sources(const SourceNames& sources, Oid role, IfMissing if_missing) {
    for (const char* name : sources.all()) {
        usable_server(sources, name, role, if_missing);
    }
}

ResolvedSources resolve_sources(ObjectName tag, const SourceNames& sources, Oid owner) {
    // Without this, a long transaction would keep using the options from before an ALTER SERVER.
    AcceptInvalidationMessages();

    StringInfoData route;
    initStringInfo(&route);
    appendStringInfoString(&route, to_utf8(c_string(tag.name)));
    appendStringInfoChar(&route, '\0');
    ResolvedSources resolved{};
    for (const char* name : sources.all()) {
        const ForeignServer& server = *usable_server(sources, name, owner, IfMissing::kRefuse);
        resolved.provider = &provider_of(server);
        resolved.timeout =
            std::max(resolved.timeout, add_endpoint(&route, server, owner, sources.count));
    }
    resolved.route = {{route.data, static_cast<std::size_t>(route.len)}};
    return resolved;
}

}  // namespace idgen
