// The intervals of a node registry. Servers of different releases share one, and rely on these.
#pragma once

#include "core/micros.h"

namespace idgen::registry {

inline constexpr Micros kReportInterval = 3 * kSecond;

// A server that has been silent for this long no longer counts as live.
inline constexpr Micros kSessionTimeout = 10 * kSecond;

// How far a report sets the horizon beyond the clock.
inline constexpr Micros kHorizonLead = 10 * kSecond;

// The end of the year 9999. Every time in a record lies between 0 and this, so no sum overflows.
inline constexpr Micros kLatestTime = 253402300799 * kSecond;

}  // namespace idgen::registry
