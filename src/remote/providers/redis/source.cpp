// Redis as a source: the wrapper idgen_redis and its options.
#include "remote/providers/redis/channel.h"
#include "remote/source/provider.h"

namespace idgen {
namespace {

OptionPlace place_of(std::string_view name) {
    if (is_one_of(name, {"host", "port", "db", kKeyPrefixOption, kTimeoutOption})) {
        return OptionPlace::kServer;
    }
    return is_one_of(name, {"user", "password"}) ? OptionPlace::kMapping : OptionPlace::kNowhere;
}

void check_option(const SourceOption& option) {
    if (option.name == "port") {
        require_integer(option, 1, PG_UINT16_MAX);
    } else if (option.name == "db") {
        require_integer(option, 0, PG_INT32_MAX);
    } else if (option.name == "host" && option.value[0] == '\0') {
        report_invalid_option(option.name, option.value, "It must not be empty.");
    } else if (option.name == "host" && option.value[0] == '/') {
        require_superuser("option \"host\" to a socket");
    }
}

constexpr SourceProvider kProvider{
    .name = "Redis",
    .wrapper = "idgen_redis",
    .options = {place_of, check_option,
                "A server takes host, port, db, key_prefix and timeout. A user mapping takes user "
                "and password."},
    .new_channel = new_redis_channel,
    .module = &redis_module,
    .has_keys = true,
};

const SourceProviders::Row row(kProvider);

}  // namespace

IDGEN_FUNCTION(idgen_redis_validator) {
    validate_options(kProvider.options, fcinfo);
    PG_RETURN_VOID();
}

}  // namespace idgen
