// Making the skip that lost history calls for. All of this runs within a reservation.
#pragma once

#include "generator/generator.h"
#include "generator/history/assessment.h"

namespace idgen {

// Where a counter that the shared state has not seen goes on, with a skip that is due, and the
// stamp to store with that.
Assessment plan_resumption(Generator& generator, const Counter& found, Id at_least);

// Makes the skips that are owed, or else one. Returns the new counter.
Id skip_by_hand(Generator& generator);

// Forgets what idgen.health has warned of.
void clear_doubts(Generator& generator);

}  // namespace idgen
