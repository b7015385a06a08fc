// What the status views of both kinds share.
#pragma once

#include "generator/generator.h"

namespace idgen {

struct CounterStatus {
    StateKey key;
    Id value;
};

// The object's counter under AccessShareLock, or InvalidOid if there is none that can be read.
Oid lock_to_inspect(ObjectName object);

// As in pg_sequences, not everybody may know how far a counter has come.
bool may_see_position(Oid counter);

// Reads a counter and keeps no lock on it, so a view can visit any number. Gives nothing if it is
// gone, or if the current user may not see its position.
std::optional<CounterStatus> counter_status(ObjectName object);

}  // namespace idgen
