#include "generator/counter.h"

#include "server/roles.h"

namespace idgen {
namespace {

LOCKTAG reservation_tag(Oid counter) {
    // The server locks relations under another kind of tag, so this one meets nobody else's.
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, counter, 0);
    return tag;
}

}  // namespace

// pg_sequence_last_value() would give neither the log position nor a value before the first call.
CounterValue read_counter(Oid counter) {
    Relation relation = relation_open(counter, NoLock);
    const Buffer buffer = ReadBuffer(relation, 0);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);

    Page page = BufferGetPage(buffer);
    HeapTupleData tuple{};
    tuple.t_data = reinterpret_cast<HeapTupleHeader>(
        PageGetItem(page, PageGetItemId(page, FirstOffsetNumber)));
    const auto* sequence = reinterpret_cast<Form_pg_sequence_data>(GETSTRUCT(&tuple));
    const Id value = sequence->last_value < 0 ? kNoId
                     : sequence->is_called    ? sequence->last_value
                                              : sequence->last_value - 1;
    const Lsn lsn = BufferGetLSNAtomic(buffer);

    UnlockReleaseBuffer(buffer);
    relation_close(relation, NoLock);
    return {value, lsn};
}

// setval() and not nextval(), which would change the caller's lastval(). It needs UPDATE, which
// those who draw do not have, and it runs no code of any user's.
Lsn write_counter(Oid counter, Id value) {
    run_as(BOOTSTRAP_SUPERUSERID, 0, [&] {
        DirectFunctionCall2(setval_oid, ObjectIdGetDatum(counter), Int64GetDatum(value));
    });
    return XactLastRecEnd;
}

bool lock_reservation(Oid counter, bool wait) {
    const LOCKTAG tag = reservation_tag(counter);
    return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void unlock_reservation(Oid counter) {
    const LOCKTAG tag = reservation_tag(counter);
    LockRelease(&tag, ExclusiveLock, false);
}

}  // namespace idgen
