// etcd as a source: the wrapper idgen_etcd and its options.
#include "remote/providers/etcd/channel.h"
#include "remote/providers/etcd/client.h"
#include "remote/source/provider.h"

namespace idgen::etcd {
namespace {

OptionPlace place_of(std::string_view name) {
    if (is_one_of(name, {"endpoints", "sslrootcert", kKeyPrefixOption, kTimeoutOption})) {
        return OptionPlace::kServer;
    }
    if (is_one_of(name, {"user", "password", kPasswordRequiredOption})) {
        return OptionPlace::kMapping;
    }
    return is_one_of(name, {"sslcert", "sslkey"}) ? OptionPlace::kEither : OptionPlace::kNowhere;
}

void check_option(const SourceOption& option) {
    const bool is_file = is_one_of(option.name, {"sslrootcert", "sslcert", "sslkey"});
    if (is_file || (option.name == kPasswordRequiredOption && !defGetBoolean(option.element))) {
        require_superuser(psprintf("option \"%s\"", printable(option.name)));
    }
    if ((is_file || option.name == "user") && option.value[0] == '\0') {
        report_invalid_option(option.name, option.value, "It must not be empty.");
    }
    if (option.name == "endpoints") {
        Cluster cluster;
        if (const char* rule = parse_endpoints(option.value, cluster)) {
            // Do not quote a URL that may hold a password.
            const bool has_login = strchr(option.value, '@') != nullptr;
            report_invalid_option(option.name, has_login ? "..." : option.value, rule);
        }
    }
}

constexpr SourceProvider kProvider{
    .name = "etcd",
    .wrapper = "idgen_etcd",
    .options = {place_of, check_option,
                "A server takes endpoints, key_prefix, timeout, sslrootcert, sslcert and sslkey. A "
                "user mapping takes user, password, password_required, sslcert and sslkey."},
    .new_channel = new_channel,
    .module = &curl_module,
    .has_keys = true,
    .password_hint =
        "Put a user and a password in the user mapping of the tag's owner, and enable "
        "authentication in etcd. Or a superuser can set password_required 'false' there.",
};

const SourceProviders::Row row(kProvider);

}  // namespace

IDGEN_FUNCTION(idgen_etcd_validator) {
    validate_options(kProvider.options, fcinfo);
    PG_RETURN_VOID();
}

}  // namespace idgen::etcd
