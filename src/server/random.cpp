#include "server/random.h"

namespace idgen {

RandomBuffer random_buffer;

void RandomBuffer::refill() {
    // Every child would inherit the words that the postmaster had left over, so it keeps none.
    const bool is_postmaster = IsPostmasterEnvironment && !IsUnderPostmaster;
    const std::size_t count = is_postmaster ? 1 : words.size();

    if (!pg_strong_random(words.data(), count * sizeof(words[0]))) {
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR), errmsg("could not generate random values"));
    }
    // Only now, so that the next call after a failure tries again and uses no stale word.
    left = count;
}

}  // namespace idgen
