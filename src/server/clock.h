// Reading the clock, and converting between the core's time and the server's.
#pragma once

#include <ctime>

#include "core/micros.h"
#include "server/pg.h"

namespace idgen {

inline Micros read_clock(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * kSecond + static_cast<std::uint32_t>(now.tv_nsec) / 1000U;
}

inline Micros wall_clock() {
    return read_clock(CLOCK_REALTIME);
}

// For timeouts: it does not step with the wall clock.
inline Micros monotonic_clock() {
    return read_clock(CLOCK_MONOTONIC);
}

inline constexpr Micros kPostgresEpoch = (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * kDay;

inline TimestampTz to_timestamp(Micros instant) {
    return instant - kPostgresEpoch;
}

// Saturates, so infinite and very late timestamps fall outside every ID format.
inline Micros from_timestamp(TimestampTz timestamp) {
    if (TIMESTAMP_IS_NOBEGIN(timestamp)) {
        return INT64_MIN;
    }
    return timestamp > INT64_MAX - kPostgresEpoch ? INT64_MAX : timestamp + kPostgresEpoch;
}

inline Datum interval_datum(Micros duration) {
    auto* interval = static_cast<Interval*>(palloc0(sizeof(Interval)));
    interval->day = static_cast<int32>(duration / kDay);
    interval->time = duration % kDay;
    return IntervalPGetDatum(interval);
}

// For messages.
inline const char* describe_instant(Micros instant) {
    if (instant == INT64_MIN || instant == INT64_MAX) {
        return instant < 0 ? "-infinity" : "infinity";
    }
    return pstrdup(timestamptz_to_str(to_timestamp(instant)));
}

}  // namespace idgen
