// What tells one server from another that has the same data.
#pragma once

#include <cstdint>

#include "core/pure.h"

namespace idgen {

// In all but the timeline, 0 stands for "cannot tell", and is equal to anything.
struct Server {
    std::uint64_t system = 0;     // the system identifier
    std::uint64_t directory = 0;  // stands for the data directory, which a copy does not keep
    std::uint64_t backup = 0;     // stands for the base backup that it last started from
    std::uint32_t timeline = 0;
};

inline bool is_other(std::uint64_t recorded, std::uint64_t present) {
    return recorded != 0 && present != 0 && recorded != present;
}

// How many servers may have taken over since one made a record; 0 if this is still that one.
//
// A first promotion skips one gap, and that server draws within a gap of there. If its own standby
// is then promoted without having received the skip, it finds the counter as it was before both,
// and has to pass both gaps. Hence one for each timeline number that has gone by.
inline std::uint32_t count_takeovers(const Server& recorded, const Server& present) {
    if (is_other(recorded.system, present.system)) {
        return 1;
    }
    if (present.timeline > recorded.timeline) {
        return present.timeline - recorded.timeline;
    }
    // A server that has never started from a backup records 0, and its first restore has a label.
    const bool is_restored = present.backup != 0 && present.backup != recorded.backup;
    return static_cast<std::uint32_t>(present.timeline < recorded.timeline || is_restored ||
                                      is_other(recorded.directory, present.directory));
}

}  // namespace idgen
