// Reading many rows in little memory. What `visit(slot)` allocates is freed after each.
#pragma once

#include "server/pg.h"

namespace idgen {

// Without a query, which could run the code of the table's owner with our caller's rights.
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

// The query has the snapshot of the calling statement, unless it `sees_own_writes`.
template <typename Visit>
void each_row_of_query(const char* query, Visit visit, bool sees_own_writes = false) {
    constexpr int kBatch = 1000;
    SPI_connect();
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "pg_idgen row", ALLOCSET_SMALL_SIZES);
    Portal cursor = SPI_cursor_open_with_args(nullptr, query, 0, nullptr, nullptr, nullptr,
                                              !sees_own_writes, CURSOR_OPT_NO_SCROLL);
    TupleTableSlot* slot = MakeSingleTupleTableSlot(cursor->tupDesc, &TTSOpsHeapTuple);
    for (bool has_more = true; has_more;) {
        SPI_cursor_fetch(cursor, true, kBatch);
        SPITupleTable* batch = SPI_tuptable;
        for (HeapTuple row : std::span(batch->vals, batch->numvals)) {
            MemoryContext caller = MemoryContextSwitchTo(memory);
            visit(ExecStoreHeapTuple(row, slot, false));
            MemoryContextSwitchTo(caller);
            MemoryContextReset(memory);
        }
        has_more = batch->numvals == kBatch;
        SPI_freetuptable(batch);
    }
    ExecDropSingleTupleTableSlot(slot);
    SPI_cursor_close(cursor);
    SPI_finish();
}

}  // namespace idgen
