#include "generator/counter.h"

namespace idgen {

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

}  // namespace idgen
