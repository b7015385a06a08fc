// Reading a whole table without a query, which could run its owner's code with our caller's rights.
#pragma once

#include "server/pg.h"

namespace idgen {

// What `visit(slot)` allocates is freed after each row.
template <typename Visit>
void each_row(Relation table, Snapshot snapshot, Visit visit) {
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "pg_idgen row", ALLOCSET_SMALL_SIZES);
    snapshot = RegisterSnapshot(snapshot);
    SysScanDesc scan = systable_beginscan(table, InvalidOid, false, snapshot, 0, nullptr);
    while (systable_getnext(scan) != nullptr) {
        CHECK_FOR_INTERRUPTS();
        MemoryContext caller = MemoryContextSwitchTo(memory);
        visit(scan->slot);
        MemoryContextSwitchTo(caller);
        MemoryContextReset(memory);
    }
    systable_endscan(scan);
    UnregisterSnapshot(snapshot);
    MemoryContextDelete(memory);
}

}  // namespace idgen
