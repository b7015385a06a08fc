// The unit of time throughout the core.
#pragma once

#include <cstdint>

#include "core/pure.h"

namespace idgen {

// A duration in microseconds, or an instant as microseconds since 1970-01-01 UTC.
using Micros = std::int64_t;

inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;
inline constexpr Micros kMinute = 60 * kSecond;
inline constexpr Micros kDay = 1440 * kMinute;

// Division that rounds toward negative infinity, for instants before an epoch. `divisor` > 0.
constexpr std::int64_t floor_div(std::int64_t value, std::int64_t divisor) {
    return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace idgen
