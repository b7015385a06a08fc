// The text for a Problem, in an error, the log and idgen.registry_status().
#pragma once

#include "remote/registry/shared.h"

namespace idgen::registry {

struct Explanation {
    int sqlstate;
    const char* message;
    const char* detail;
    const char* hint;
};

// A draw fails at once for these problems. For the others it first waits.
inline bool is_clock_refusal(Problem problem) {
    return problem == Problem::kBehindOwnReport || problem == Problem::kClockDisagrees;
}

// With Problem::kNone, the text says that the worker does not answer.
Explanation explain(const LeaseStatus& lease_status);
Explanation explain(Problem problem);

// The message and the detail, in one line.
const char* summarize(const Explanation& explanation);

[[noreturn]] void raise_error(const Explanation& explanation);

}  // namespace idgen::registry
