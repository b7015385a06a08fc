#include "remote/source/options.h"

#include "core/ascii.h"
#include "server/datum.h"

namespace idgen {
namespace {

void validate_option(const OptionRules& rules, OptionPlace place, DefElem* element) {
    constexpr std::size_t kMaxValueBytes = 8192;

    const SourceOption option{element->defname, defGetString(element), element};
    const OptionPlace allowed = rules.place_of(option.name);
    if (place == OptionPlace::kNowhere || (allowed != place && allowed != OptionPlace::kEither)) {
        ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
                errmsg("invalid option \"%s\"", printable(option.name)), errhint("%s", rules.hint));
    }
    if (strlen(option.value) > kMaxValueBytes) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("option \"%s\" is longer than %zu bytes", element->defname, kMaxValueBytes));
    }
    if (option.name == kTimeoutOption) {
        parse_timeout(option.value);
    }
    rules.check(option);
}

}  // namespace

void validate_options(const OptionRules& rules, FunctionCallInfo fcinfo) {
    const Oid catalog = PG_GETARG_OID(1);
    const OptionPlace place = catalog == ForeignServerRelationId ? OptionPlace::kServer
                              : catalog == UserMappingRelationId ? OptionPlace::kMapping
                                                                 : OptionPlace::kNowhere;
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
        validate_option(rules, place,
                        makeDefElem(name, reinterpret_cast<Node*>(makeString(value)), -1));
    }
    error_context_stack = hide.previous;
}

Micros parse_timeout(const char* value) {
    const Interval* interval = DatumGetIntervalP(DirectFunctionCall3(
        interval_in, CStringGetDatum(value), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
    const bool is_small =
        interval->month == 0 && interval->day >= 0 && interval->day <= 1 && interval->time <= kDay;
    const Micros timeout = is_small ? interval->day * kDay + interval->time : 0;
    if (timeout < kMillisecond || timeout > kDay) {
        report_invalid_option(kTimeoutOption, value, "It must be between 1 millisecond and 1 day.");
    }
    return timeout;
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
}

void report_invalid_option(std::string_view name, const char* value, const char* detail) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid value for option \"%s\": \"%s\"", printable(name), printable(value)),
            errdetail_internal("%s", detail));
}

void require_integer(const SourceOption& option, int min, int max) {
    if (!parse_integer(option.value, min, max)) {
        report_invalid_option(option.name, option.value,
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

}  // namespace idgen
