// Making the workers follow a change on the coordinator, within its distributed transaction.
//
// The coordinator sends the state of an object, and not the command that changed it. So the same
// functions serve idgen.distribute(), every later change, and a node that joins. They are in
// sql/objects/70-citus.sql. Until idgen.distribute() has been called, nothing here does anything.
#pragma once

#include "catalog/object.h"

namespace idgen::citus {

// After a definition or a secret was stored. Refuses on a worker.
void propagate_object(ObjectName object);

// After the owner or the grants of a relation in schema idgen changed, or it was dropped. Refuses
// on a worker.
void propagate_relation(const char* name);

// After an advance, since the workers' rings may hold lower IDs. A worker's own advance stays
// there.
void propagate_advance(ObjectName object, std::int64_t past);

}  // namespace idgen::citus
