// What logical replication must not do to the extension's tables.
#pragma once

#include "catalog/object.h"

namespace idgen {

// Runs an INSERT into a catalog table for one of the extension's functions. Its row counts even in
// a subscription's worker, where a trigger or a replicated command may have called that function.
void insert_own_row(const char* command, Oid type, Datum row);

// Is this the worker of a subscription?
bool is_applying_changes();

}  // namespace idgen
