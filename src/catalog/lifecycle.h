// The steps of creating, dropping and sharing that are the same for every kind of object.
#pragma once

#include "catalog/object.h"

namespace idgen {

// Creates the object's relation by running `command`, as the current user. Returns false if the
// object exists and that is allowed, also when another transaction is creating it at this moment.
bool create_object(ObjectName object, const char* command, bool if_not_exists);

// Locks the object for its owner, and refuses if a column default names it, unless forced.
// Returns InvalidOid if it is missing and that is allowed.
Oid prepare_to_drop(ObjectName object, bool if_exists, bool force);

// Drops a relation that prepare_to_drop() returned.
void drop_relation(Oid relation);

// The body of every *_grant(name, grantee) and *_revoke(name, grantee).
void grant_object(Kind kind, FunctionCallInfo fcinfo);
void revoke_object(Kind kind, FunctionCallInfo fcinfo);

}  // namespace idgen
