// Acting as another role, and hearing that a role's rights may have changed.
#pragma once

#include "server/pg.h"

namespace idgen {

// The caller holds a lock on the relation.
inline Oid owner_of(Oid relation) {
    Relation open = relation_open(relation, NoLock);
    const Oid owner = open->rd_rel->relowner;
    relation_close(open, NoLock);
    return owner;
}

// Runs `action` as `role`, with more SECURITY_* flags. After an error, the abort restores the user.
template <typename Action>
void run_as(Oid role, int flags, Action action) {
    Oid caller = InvalidOid;
    int context = 0;
    GetUserIdAndSecContext(&caller, &context);
    SetUserIdAndSecContext(role, context | SECURITY_LOCAL_USERID_CHANGE | flags);
    action();
    SetUserIdAndSecContext(caller, context);
}

// Within run_restricted(): changes a setting until the action ends.
inline void set_for_action(const char* name, const char* value) {
    set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

// With a safe search_path, and so that the action cannot leave anything behind in the session.
template <typename Action>
void run_restricted(Oid role, int flags, Action action) {
    run_as(role, SECURITY_RESTRICTED_OPERATION | flags, [&] {
        const int settings = NewGUCNestLevel();
        set_for_action("search_path", "pg_catalog, pg_temp");
        action();
        AtEOXact_GUC(false, settings);
    });
}

// For an action that may run whatever a table's owner has attached to it. As in VACUUM, that code
// has only the owner's rights.
template <typename Action>
void run_as_owner(Oid table, int flags, Action action) {
    run_restricted(owner_of(table), flags, action);
}

// Besides grants, rights come from membership in a role, from being a superuser, and from owning
// the database.
inline void watch_roles(SyscacheCallbackFunction on_change) {
    for (const int cache : {AUTHMEMROLEMEM, AUTHOID, DATABASEOID}) {
        CacheRegisterSyscacheCallback(cache, on_change, 0);
    }
}

}  // namespace idgen
