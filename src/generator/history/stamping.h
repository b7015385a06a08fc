// Writing a counter's stamp for a caller who has not bound the generator.
#pragma once

#include "core/history/gap.h"
#include "server/pg.h"

namespace idgen {

// Makes the stamp fit a new definition, under a lock that keeps out all draws.
void record_gap(Oid counter, Gap gap);

// Stamps a counter that has no stamp, such as one of 1.0, as one to which nothing has happened.
// Needs no shared memory.
void give_first_stamp(Oid counter, const Gap& gap);

}  // namespace idgen
