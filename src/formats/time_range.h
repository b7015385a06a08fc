// Refusing a time that a format cannot hold.
#pragma once

#include "core/uuid/ordinal.h"
#include "server/clock.h"

namespace idgen {

inline int errdetail_range(TimeRange range) {
    return errdetail("The format holds times from %s to %s.", describe_instant(range.first),
                     describe_instant(range.last));
}

// Here and below, `format` is as in "a ULID".
inline Micros instant_within(TimeRange range, TimestampTz at, const char* format) {
    const Micros instant = from_timestamp(at);
    if (!range.contains(instant)) {
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("timestamp \"%s\" is out of range for %s", timestamptz_to_str(at), format),
                errdetail_range(range));
    }
    return instant;
}

[[noreturn, gnu::cold]] inline void report_clock(const char* format, TimeRange range, Micros now) {
    const char* hint = range.contains(now)
                           ? "Earlier IDs have reached the end of that range. Correct the "
                             "server's clock, then restart the server."
                           : "Correct the server's clock.";
    ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
            errmsg("cannot make %s while the clock reads %s", format, describe_instant(now)),
            errdetail_range(range), errhint("%s", hint));
}

inline Micros now_within(TimeRange range, const char* format) {
    const Micros now = wall_clock();
    if (unlikely(!range.contains(now))) {
        report_clock(format, range, now);
    }
    return now;
}

}  // namespace idgen
