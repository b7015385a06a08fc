// Drawing by a call, and the formatter alone.
#include "core/series/luhn.h"
#include "kinds/series/calendar.h"
#include "kinds/series/lost_draws.h"
#include "kinds/series/scope.h"
#include "kinds/series/series.h"

namespace idgen {
namespace {

FormatValues draw(const Series& series, FunctionCallInfo fcinfo) {
    require_right_to_use(series.object(), series.table);
    const std::string_view scope = bytes_of(required_argument(fcinfo, 1, "scope"));
    FormatValues values{0, date_argument(fcinfo, 2, series.rules.zone), {}};
    values.year_start = series.rules.year_start;
    set_given_scope(values, scope, series.rules.facts);
    values.number = series.draw(series.count_of(values.scope, values.date));
    note_draw_by_call(*fcinfo->flinfo);
    return values;
}

[[noreturn]] void refuse_argument(const char* name, const char* value, const char* detail) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid %s: %s", name, value),
            errdetail_internal("%s", detail));
}

}  // namespace

IDGEN_FUNCTION(series_next) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    PG_RETURN_INT64(draw(open_series_to_draw(bytes_of(PG_GETARG_DATUM(0))), fcinfo).number);
}

IDGEN_FUNCTION(series_next_text) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    const Series& series = open_series_to_draw(bytes_of(PG_GETARG_DATUM(0)));
    const FormatValues values = draw(series, fcinfo);
    require_shown_values(series.rules.facts, values.scope_parts.size(), false);
    return formatted(series.rules.format, values);
}

IDGEN_FUNCTION(idgen_format_id) {
    const std::string_view format = bytes_of(PG_GETARG_DATUM(0));
    const int64 number = PG_GETARG_INT64(1);
    const std::string_view scope = bytes_of(PG_GETARG_DATUM(3));
    const std::string_view zone_name = bytes_of(PG_GETARG_DATUM(4));
    if (const char* problem = format_problem(format, Period::kNone)) {
        refuse_argument("format", printable(format), problem);
    }
    if (number < 0) {
        refuse_argument("n", decimal(number), "It must be at least 0.");
    }
    pg_tz* zone = find_time_zone(zone_name);
    if (zone == nullptr) {
        refuse_argument("time_zone", printable(zone_name), kTimeZoneRule);
    }
    const FormatFacts facts = format_facts(format);
    FormatValues values{number, date_argument(fcinfo, 2, zone), {}};
    set_given_scope(values, scope, facts);
    require_shown_values(facts, values.scope_parts.size(), false);
    return formatted(format, values);
}

IDGEN_FUNCTION(idgen_luhn_valid) {
    PG_RETURN_BOOL(is_luhn_valid(bytes_of(PG_GETARG_DATUM(0))));
}

}  // namespace idgen
