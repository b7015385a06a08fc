// What the status views of both kinds share.
#pragma once

#include "generator/generator.h"

namespace idgen {

struct CounterStatus {
    StateKey key;
    Id value;
};

// Reads a counter and keeps no lock on it, so a view can visit any number. Gives nothing if it is
// gone or if, as in pg_sequences, the current user has no right to know how far it has come.
std::optional<CounterStatus> counter_status(ObjectName object);

}  // namespace idgen
