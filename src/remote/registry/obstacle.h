// Putting an obstacle into words, for an error, the log and idgen.registry_status().
#pragma once

#include "remote/registry/shared.h"

namespace idgen::registry {

struct Explanation {
    int sqlstate;
    const char* message;
    const char* detail;
    const char* hint;
};

// Draws fail at once for these, and wait first for the rest.
inline bool is_clock_refusal(Obstacle obstacle) {
    return obstacle == Obstacle::kBehindOwnReport || obstacle == Obstacle::kClockDisagrees;
}

// With no obstacle, it blames the worker's silence.
Explanation explain(const Standing& standing);
Explanation explain(Obstacle obstacle);

// The message and the detail, in one line.
const char* summarize(const Explanation& explanation);

[[noreturn]] void raise_error(const Explanation& explanation);

}  // namespace idgen::registry
