#include "generator/status.h"

#include "generator/counter.h"

namespace idgen {

std::optional<CounterStatus> counter_status(ObjectName object) {
    const Oid counter = find_object(object, AccessShareLock);
    if (!OidIsValid(counter)) {
        return std::nullopt;
    }
    const bool may_see =
        pg_class_aclcheck(counter, GetUserId(), ACL_USAGE | ACL_SELECT) == ACLCHECK_OK ||
        has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
    const bool is_readable =
        get_rel_persistence(counter) == RELPERSISTENCE_PERMANENT || !RecoveryInProgress();
    std::optional<CounterStatus> status;
    if (may_see && is_readable) {
        status = {state_key(counter), read_counter(counter).value};
    }
    UnlockRelationOid(counter, AccessShareLock);
    return status;
}

}  // namespace idgen
