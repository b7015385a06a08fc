// Cryptographically strong random bits at a small fraction of the cost of asking for each ID's
// own: nearly all of the time of pg_strong_random() is per call, not per byte.
#pragma once

#include "server/pg.h"

namespace idgen {

// Words that this process has drawn and not yet handed out. Only random_u64() uses it.
struct RandomBuffer {
    std::size_t left;
    std::array<std::uint64_t, 1024> words;

    // Leaves at least one word, or raises an error and leaves none.
    void refill();
};

// Hidden, so that other files reach it without the global offset table.
extern __attribute__((visibility("hidden"))) RandomBuffer random_buffer;

// 64 bits that no other call, in this process or another, is given. May raise an error.
inline std::uint64_t random_u64() {
    if (unlikely(random_buffer.left == 0)) {
        random_buffer.refill();
    }
    return random_buffer.words[--random_buffer.left];
}

}  // namespace idgen
