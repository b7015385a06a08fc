// The functions of pgx_ulid that pg_idgen does not already have under another name.
#include "core/uuid/formats.h"
#include "formats/id_datum.h"
#include "formats/time_range.h"

namespace idgen {

IDGEN_FUNCTION(idgen_compat_same_bytes) {
    return id_datum(id_of(PG_GETARG_DATUM(0)));
}

// In the session's time zone, as in pgx_ulid, although the opposite cast there reads UTC.
IDGEN_FUNCTION(idgen_compat_ulid_to_timestamp) {
    const TimestampTz at = to_timestamp(ulid_instant(id_of(PG_GETARG_DATUM(0))));
    return DirectFunctionCall1(timestamptz_timestamp, TimestampTzGetDatum(at));
}

// pgx_ulid gives the lowest ULID for any time before 1970.
IDGEN_FUNCTION(idgen_compat_time_to_ulid) {
    const TimestampTz at = std::max(PG_GETARG_TIMESTAMPTZ(0), to_timestamp(0));
    return id_datum(in_millisecond(instant_within(UnixTime::kRange, at, "a ULID"), kNoBits));
}

}  // namespace idgen
