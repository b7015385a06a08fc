// The validators of idgen_redis and idgen_postgres.
#include "remote/source/options.h"

#include <libpq-fe.h>

#include "core/ascii.h"
#include "server/datum.h"

namespace idgen {
namespace {

// Everybody can read a server's options, so secrets are allowed only in a user mapping.
enum Place { kNowhere = 0, kServer = 1, kMapping = 2, kEither = kServer | kMapping };

struct Option {
    std::string_view name;
    const char* value;
    DefElem* element;
};

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

[[noreturn]] void refuse_value(std::string_view name, const char* value, const char* detail) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid value for option \"%s\": \"%s\"", printable(name), printable(value)),
            errdetail_internal("%s", detail));
}

void require_whole(const Option& option, int min, int max) {
    if (!parse_integer(option.value, min, max)) {
        refuse_value(option.name, option.value,
                     psprintf("It must be a whole number from %d to %d.", min, max));
    }
}

void require_superuser(const char* what) {
    if (!superuser()) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied to set %s", what),
                errdetail("Only a superuser may lend a source this server's own identity."));
    }
}

Place place_of_redis_option(std::string_view name) {
    if (is_one_of(name, {"host", "port", "db", "key_prefix", kTimeoutOption})) {
        return kServer;
    }
    return is_one_of(name, {"user", "password"}) ? kMapping : kNowhere;
}

void check_redis_option(const Option& option) {
    if (option.name == "port") {
        require_whole(option, 1, PG_UINT16_MAX);
    } else if (option.name == "db") {
        require_whole(option, 0, PG_INT32_MAX);
    } else if (option.name == "host" && option.value[0] == '\0') {
        refuse_value(option.name, option.value, "It must not be empty.");
    } else if (option.name == "host" && option.value[0] == '/') {
        require_superuser("option \"host\" to a socket");
    }
}

Place place_of_hub_option(std::string_view name) {
    if (name == kTimeoutOption) {
        return kServer;
    }
    if (name == kPasswordRequiredOption) {
        return kMapping;
    }
    if (is_one_of(name, {"user", "sslcert", "sslkey"})) {
        return kEither;
    }
    if (is_one_of(name, {"client_encoding", "fallback_application_name"}) ||
        name.starts_with("oauth_")) {
        return kNowhere;
    }
    PQconninfoOption* known = PQconninfoParse("", nullptr);
    if (known == nullptr) {
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
    }
    Place place = kNowhere;
    for (const PQconninfoOption* option = known; option->keyword != nullptr; ++option) {
        // libpq marks its debugging options with "D", and secrets with "*".
        if (name == option->keyword && strchr(option->dispchar, 'D') == nullptr) {
            place = strchr(option->dispchar, '*') != nullptr ? kMapping : kServer;
        }
    }
    PQconninfoFree(known);
    return place;
}

void check_hub_option(const Option& option) {
    if (option.name == "port" && strchr(option.value, ',') == nullptr) {
        require_whole(option, 1, PG_UINT16_MAX);
    } else if (is_one_of(option.name, {"passfile", "service", "sslcert", "sslkey"}) ||
               (option.name == kPasswordRequiredOption && !defGetBoolean(option.element))) {
        require_superuser(psprintf("option \"%s\"", printable(option.name)));
    }
}

struct Wrapper {
    Place (*place_of)(std::string_view name);
    void (*check)(const Option& option);
    const char* hint;
};

void validate_option(const Wrapper& wrapper, Place place, DefElem* element) {
    constexpr std::size_t kMaxValueBytes = 8192;

    const Option option{element->defname, defGetString(element), element};
    if ((wrapper.place_of(option.name) & place) == 0) {
        ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
                errmsg("invalid option \"%s\"", printable(option.name)),
                errhint("%s", wrapper.hint));
    }
    if (strlen(option.value) > kMaxValueBytes) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("option \"%s\" is longer than %zu bytes", element->defname, kMaxValueBytes));
    }
    if (option.name == kTimeoutOption) {
        parse_timeout(option.value);
    }
    wrapper.check(option);
}

void validate(const Wrapper& wrapper, FunctionCallInfo fcinfo) {
    const Oid catalog = PG_GETARG_OID(1);
    const Place place = catalog == ForeignServerRelationId ? kServer
                        : catalog == UserMappingRelationId ? kMapping
                                                           : kNowhere;
    // A statement that fails is logged, and this one may hold a password.
    ErrorContextCallback hide{error_context_stack, [](void*) { errhidestmt(true); }, nullptr};
    error_context_stack = &hide;
    ArrayIterator options = array_create_iterator(PG_GETARG_ARRAYTYPE_P(0), 0, nullptr);
    Datum option = 0;
    bool is_null = false;
    // Not untransformRelOptions(), which trusts its argument: anybody can call a validator.
    while (array_iterate(options, &option, &is_null)) {
        char* name = is_null ? pstrdup("") : TextDatumGetCString(option);
        char* value = name + strcspn(name, "=");
        if (*value != '\0') {
            *value++ = '\0';
        }
        validate_option(wrapper, place,
                        makeDefElem(name, reinterpret_cast<Node*>(makeString(value)), -1));
    }
    error_context_stack = hide.previous;
}

}  // namespace

Micros parse_timeout(const char* value) {
    const Interval* interval = DatumGetIntervalP(DirectFunctionCall3(
        interval_in, CStringGetDatum(value), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
    const bool is_small =
        interval->month == 0 && interval->day >= 0 && interval->day <= 1 && interval->time <= kDay;
    const Micros timeout = is_small ? interval->day * kDay + interval->time : 0;
    if (timeout < kMillisecond || timeout > kDay) {
        refuse_value(kTimeoutOption, value, "It must be between 1 millisecond and 1 day.");
    }
    return timeout;
}

IDGEN_FUNCTION(idgen_redis_validator) {
    validate({place_of_redis_option, check_redis_option,
              "A server takes host, port, db, key_prefix and timeout. A user mapping takes user "
              "and password."},
             fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_postgres_validator) {
    validate({place_of_hub_option, check_hub_option,
              "A server takes timeout and libpq's options, except passwords. A user mapping takes "
              "user, password, password_required, sslcert, sslkey and sslpassword."},
             fcinfo);
    PG_RETURN_VOID();
}

}  // namespace idgen
