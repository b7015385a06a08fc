// The time of day for Snowflake IDs and node registries.
//
// IDs only rise, so one draw under a clock that is wrongly far ahead would leave its generator
// there for good. After a forward step of more than idgen.max_clock_jump, this clock goes on as if
// there had been none, until the step is undone or accepted, or the server restarts.
#pragma once

#include "server/clock.h"

namespace idgen {

struct SteadyReading {
    Micros now = 0;
    Micros jump = 0;  // how far the wall clock is ahead of `now`
};

SteadyReading read_steady_clock();

inline Micros steady_clock() {
    return read_steady_clock().now;
}

void define_clock_settings();

}  // namespace idgen
