// Making the skip that lost history calls for. All of this runs within a reservation.
#pragma once

#include "generator/generator.h"

namespace idgen {

// Brings the shared state in line with a counter that it has not seen, and makes a skip that is
// due.
void catch_up_with_counter(Generator& generator, const Counter& found);

// Makes the skips that are owed, or else one. Returns the new counter.
Id skip_by_hand(Generator& generator);

// Forgets what idgen.health has warned of.
void clear_doubts(Generator& generator);

}  // namespace idgen
