// From the server's times to the dates that formats show and periods are counted in.
#pragma once

#include "core/series/period.h"
#include "server/pg.h"

namespace idgen {

inline constexpr const char* kTimeZoneRule =
    "Give a name from pg_timezone_names, such as Europe/Berlin, and no offset.";

// nullptr if the name breaks that rule.
pg_tz* find_time_zone(std::string_view name);

// `type` is timestamptz, timestamp or date. The last two are local already, and ignore the zone.
// Nothing for a time outside the years that a format can show.
std::optional<Date> find_local_date(Datum time, Oid type, pg_tz* zone);

// The same, but such a time is refused.
Date local_date(Datum time, Oid type, pg_tz* zone);

// The date of now().
Date today(pg_tz* zone);

// The date of an argument that is declared with one of those types. Refuses NULL.
Date date_argument(FunctionCallInfo fcinfo, int index, pg_tz* zone);

}  // namespace idgen
