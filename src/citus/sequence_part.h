// Citus gives each worker's copy of a bigint sequence the 2^48 values that follow from its group's
// ID. A promoted clone gets a group of its own, but keeps the bounds of the node that it copied.
#pragma once

#include "server/pg.h"

namespace idgen::citus {

// Is this a worker's copy of a distributed sequence, with bounds that reach into another's part?
bool has_foreign_part(const FormData_pg_sequence& options);

void require_own_part(const FormData_pg_sequence& options);

}  // namespace idgen::citus
