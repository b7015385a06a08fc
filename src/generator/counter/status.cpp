#include "generator/counter/status.h"

#include "generator/counter/counter.h"

namespace idgen {

Oid lock_to_inspect(ObjectName object) {
    const Oid counter = find_object(object, AccessShareLock);
    if (OidIsValid(counter) && !is_readable(counter)) {
        UnlockRelationOid(counter, AccessShareLock);
        return InvalidOid;
    }
    return counter;
}

bool may_see_position(Oid counter) {
    return pg_class_aclcheck(counter, GetUserId(), ACL_USAGE | ACL_SELECT) == ACLCHECK_OK ||
           has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}

std::optional<CounterStatus> counter_status(ObjectName object) {
    const Oid counter = lock_to_inspect(object);
    if (!OidIsValid(counter)) {
        return std::nullopt;
    }
    std::optional<CounterStatus> status;
    if (may_see_position(counter)) {
        status = {state_key(counter), read_counter(counter).value()};
    }
    UnlockRelationOid(counter, AccessShareLock);
    return status;
}

}  // namespace idgen
