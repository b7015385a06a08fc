#include "kinds/series/calendar.h"

#include "core/ascii.h"
#include "server/datum.h"

namespace idgen {
namespace {

std::optional<Date> date_of_timestamp(Timestamp time, pg_tz* zone) {
    pg_tm parts{};
    fsec_t fraction = 0;
    int offset = 0;
    if (TIMESTAMP_NOT_FINITE(time) ||
        timestamp2tm(time, zone != nullptr ? &offset : nullptr, &parts, &fraction, nullptr, zone) !=
            0 ||
        parts.tm_year < kFirstYear || parts.tm_year > kLastYear) {
        return std::nullopt;
    }
    return Date{parts.tm_year, parts.tm_mon, parts.tm_mday};
}

}  // namespace

pg_tz* find_time_zone(std::string_view name) {
    constexpr std::string_view kFixedZones = "etc/gmt";
    name = trim(name);
    // The server would also take a POSIX rule, in which "UTC+2" is two hours west of Greenwich.
    const bool is_rule = name.find_first_of("0123456789") != std::string_view::npos &&
                         !equals_in_any_case(name.substr(0, kFixedZones.size()), kFixedZones);
    if (is_rule || name.empty() || name.size() > TZ_STRLEN_MAX) {
        return nullptr;
    }
    pg_tz* zone = pg_tzset(c_string(name));
    return zone != nullptr && pg_tz_acceptable(zone) ? zone : nullptr;
}

std::optional<Date> find_local_date(Datum time, Oid type, pg_tz* zone) {
    return type == DATEOID ? date_of(DatumGetInt32(time))
                           : date_of_timestamp(DatumGetTimestamp(time),
                                               type == TIMESTAMPTZOID ? zone : nullptr);
}

Date local_date(Datum time, Oid type, pg_tz* zone) {
    const std::optional<Date> date = find_local_date(time, type, zone);
    if (!date) {
        ereport(
            ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
            errmsg("the time of a number must be in the years %d to %d", kFirstYear, kLastYear));
    }
    return *date;
}

Date today(pg_tz* zone) {
    return local_date(TimestampTzGetDatum(GetCurrentTransactionStartTimestamp()), TIMESTAMPTZOID,
                      zone);
}

Date date_argument(FunctionCallInfo fcinfo, int index, pg_tz* zone) {
    Oid* types = nullptr;
    int count = 0;
    get_func_signature(fcinfo->flinfo->fn_oid, &types, &count);
    return local_date(required_argument(fcinfo, index, "at"), types[index], zone);
}

}  // namespace idgen
