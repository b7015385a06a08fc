// What logical replication must not do to the extension's tables.
#pragma once

#include "catalog/object.h"

namespace idgen {

// Runs an INSERT into a catalog table for one of the extension's functions. Its row counts even in
// a subscription's worker, where a trigger or a replicated command may have called that function.
void insert_own_row(const char* command, Oid type, Datum row);

// Warns if logical replication sends this key's table to other servers.
void warn_if_published(ObjectName key, Oid table);

}  // namespace idgen
