// Filling the ring of a tag that has a source.
//
// The worker only fetches. A backend that holds the reservation lock publishes the range as it
// would a local one, so the counter covers every ID from a source too, and draws cannot tell them
// apart.
#pragma once

#include "kinds/segment/tag.h"

namespace idgen {

// As refill() and prefetch().
void refill_from_source(Tag& tag);
void prefetch_from_source(Tag& tag);

}  // namespace idgen
