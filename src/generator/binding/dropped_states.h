// Freeing the shared state of a generator that is dropped.
#pragma once

#include "generator/binding/shared_state.h"

namespace idgen {

// Until the drop commits, the state has to keep its holds and its finished writers.
void free_state_at_commit(StateKey key);

}  // namespace idgen
