// A hub as a source: the wrapper idgen_postgres and its options.
#include "remote/libpq.h"
#include "remote/providers/hub/channel.h"
#include "remote/source/provider.h"

namespace idgen {
namespace {

OptionPlace place_of(std::string_view name) {
    if (name == kTimeoutOption) {
        return OptionPlace::kServer;
    }
    if (name == kPasswordRequiredOption) {
        return OptionPlace::kMapping;
    }
    if (is_one_of(name, {"user", "sslcert", "sslkey"})) {
        return OptionPlace::kEither;
    }
    if (is_one_of(name, {"client_encoding", "fallback_application_name"}) ||
        name.starts_with("oauth_")) {
        return OptionPlace::kNowhere;
    }
    const std::span<const PQconninfoOption> known = parse_conninfo("");
    if (known.empty()) {
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
    }
    for (const PQconninfoOption& option : known) {
        // libpq marks its debugging options with "D", and secrets with "*".
        if (name == option.keyword && strchr(option.dispchar, 'D') == nullptr) {
            return strchr(option.dispchar, '*') != nullptr ? OptionPlace::kMapping
                                                           : OptionPlace::kServer;
        }
    }
    return OptionPlace::kNowhere;
}

void check_option(const SourceOption& option) {
    if (option.name == "port" && strchr(option.value, ',') == nullptr) {
        require_integer(option, 1, PG_UINT16_MAX);
    } else if (is_one_of(option.name, {"passfile", "service", "sslcert", "sslkey"}) ||
               (option.name == kPasswordRequiredOption && !defGetBoolean(option.element))) {
        require_superuser(psprintf("option \"%s\"", printable(option.name)));
    }
}

constexpr SourceProvider kProvider{
    .name = "hub",
    .wrapper = "idgen_postgres",
    .options =
        {place_of, check_option,
         "A server takes timeout and libpq's options, except passwords. A user mapping takes "
         "user, password, password_required, sslcert, sslkey and sslpassword."},
    .new_channel = new_hub_channel,
    .module = &libpq_module,
    .plural = "hubs",
    .password_hint =
        "Put a password in the user mapping of the tag's owner, and make the hub ask "
        "for it. Or a superuser can set password_required 'false' there.",
};

const SourceProviders::Row row(kProvider);

}  // namespace

IDGEN_FUNCTION(idgen_postgres_validator) {
    validate_options(kProvider.options, fcinfo);
    PG_RETURN_VOID();
}

}  // namespace idgen
