#include "generator/counter/counter.h"

#include "catalog/object.h"

namespace idgen {
namespace {

constexpr Size kStampSize = 256;
constexpr Size kShortStampSize = 96;  // as 1.1 stored it
static_assert(sizeof(Stamp) <= kStampSize && std::has_unique_object_representations_v<Stamp>);

// A tuple with a stamp is the plain tuple, the stamp, and the bytes of the tuple as they were
// before it grew. Tuples end at the end of the page, so those bytes stay where they were, on a
// standby too. That matters to a scan of the sequence, which reads them with a pin and no lock.
constexpr Size kPlainSize =
    MAXALIGN(MAXALIGN(SizeofHeapTupleHeader) + sizeof(FormData_pg_sequence_data));
constexpr Size kShortStampedSize = kPlainSize + kShortStampSize + kPlainSize;
constexpr Size kStampedSize = kPlainSize + kStampSize + kShortStampedSize;

struct Tuple {
    char* bytes;
    Size size;

    // NOLINTNEXTLINE(readability-non-const-parameter): the tuple is written through `bytes`
    explicit Tuple(Page page) {
        ItemId item = PageGetItemId(page, FirstOffsetNumber);
        bytes = static_cast<char*>(PageGetItem(page, item));
        size = ItemIdGetLength(item);
    }

    [[nodiscard]] Form_pg_sequence_data columns() const {
        return reinterpret_cast<Form_pg_sequence_data>(
            bytes + reinterpret_cast<HeapTupleHeader>(bytes)->t_hoff);
    }
};

// pg_sequence_last_value() would give neither the log position nor a value before the first call.
Counter parse(Relation relation, Buffer buffer, Lsn lsn) {
    const Tuple tuple(BufferGetPage(buffer));
    const auto* columns = tuple.columns();
    Counter counter{columns->last_value, columns->is_called, columns->log_cnt, std::nullopt, lsn};
    counter.buffer = RelationNeedsWAL(relation) ? buffer : InvalidBuffer;
    counter.file = sequence_record(relation);
    if (tuple.size == kStampedSize || tuple.size == kShortStampedSize) {
        Stamp stamp;
        memcpy(static_cast<void*>(&stamp), tuple.bytes + kPlainSize,
               tuple.size == kStampedSize ? sizeof(stamp) : kShortStampSize);
        if (stamp.magic == Stamp::kMagic) {
            counter.stamp = stamp;
        }
    }
    return counter;
}

// Lays the page out as replaying the record will.
void make_room_for_stamp(Page page) {
    const Tuple plain(page);
    auto* header = reinterpret_cast<PageHeader>(page);
    const auto offset = static_cast<LocationIndex>(header->pd_special - kStampedSize);
    memset(page + offset, 0, kStampedSize - MAXALIGN(plain.size));
    memcpy(page + offset, plain.bytes, std::min(plain.size, kPlainSize));

    ItemIdData item;
    ItemIdSetNormal(&item, offset, kStampedSize);
    std::atomic_thread_fence(std::memory_order_release);
    *PageGetItemId(page, FirstOffsetNumber) = item;
    header->pd_upper = offset;
}

// As setval() does, but for three things. It leaves currval() and lastval() alone. It asks for no
// UPDATE privilege, which those who draw do not have. And it takes no transaction ID: that would
// only make the commit wait for this record, which a draw sees to itself before it returns an ID.
void store(Relation relation, Buffer buffer, const Counter& counter) {
    Page page = BufferGetPage(buffer);
    START_CRIT_SECTION();
    if (counter.stamp && Tuple(page).size != kStampedSize) {
        make_room_for_stamp(page);
    }
    const Tuple tuple(page);
    tuple.columns()->last_value = counter.logged_to.value_or(counter.last_value);
    tuple.columns()->is_called = counter.is_called;
    // This record takes the place of one in which nextval() may have logged values ahead.
    tuple.columns()->log_cnt = counter.keeps_log_count ? counter.log_count : 0;
    if (counter.stamp) {
        memcpy(tuple.bytes + kPlainSize, &*counter.stamp, sizeof(Stamp));
    }
    MarkBufferDirty(buffer);

    if (RelationNeedsWAL(relation)) {
        xl_seq_rec record = sequence_record(relation);
        XLogBeginInsert();
        XLogRegisterBuffer(0, buffer, REGBUF_WILL_INIT);
        XLogRegisterData(reinterpret_cast<char*>(&record), sizeof(record));
        XLogRegisterData(tuple.bytes, static_cast<int>(tuple.size));
        const XLogRecPtr end = XLogInsert(RM_SEQ_ID, XLOG_SEQ_LOG);
        PageSetLSN(page, end);
    }
    if (counter.logged_to) {
        tuple.columns()->last_value = counter.last_value;
        tuple.columns()->log_cnt = counter.log_count;
    }
    END_CRIT_SECTION();
}

}  // namespace

CounterWatch::CounterWatch(const Counter& counter)
    : lsn_(counter.lsn), buffer_(counter.buffer), file_(counter.file) {
    if (counter.is_logged()) {
        PageHeaderData header{};
        PageSetLSN(reinterpret_cast<Page>(&header), counter.lsn);
        memcpy(&bytes_, &header.pd_lsn, sizeof(bytes_));
        place_ = reinterpret_cast<const std::uint64_t*>(
            static_cast<const char*>(BufferGetBlock(buffer_)) + offsetof(PageHeaderData, pd_lsn));
    }
}

bool is_users_sequence(Oid counter) {
    return get_rel_namespace(counter) != get_namespace_oid(kSchema, false);
}

bool is_readable(Oid counter) {
    return !RecoveryInProgress() || get_rel_persistence(counter) == RELPERSISTENCE_PERMANENT;
}

Counter read_counter(Oid counter) {
    Relation relation = relation_open(counter, NoLock);
    const Buffer buffer = ReadBuffer(relation, 0);
    LockBuffer(buffer, BUFFER_LOCK_SHARE);
    Counter found = parse(relation, buffer, BufferGetLSNAtomic(buffer));
    UnlockReleaseBuffer(buffer);
    relation_close(relation, NoLock);
    return found;
}

FormData_pg_sequence sequence_options(Oid counter) {
    HeapTuple row = SearchSysCache1(SEQRELID, ObjectIdGetDatum(counter));
    if (!HeapTupleIsValid(row)) {
        elog(ERROR, "cache lookup failed for sequence %u", counter);
    }
    // The row ends with its last column, before the padding of the struct.
    FormData_pg_sequence options{};
    memcpy(&options, GETSTRUCT(row), offsetof(FormData_pg_sequence, seqcycle) + sizeof(bool));
    ReleaseSysCache(row);
    return options;
}

bool is_uncommitted(Oid counter) {
    Relation relation = relation_open(counter, NoLock);
    const bool result = is_uncommitted(relation);
    relation_close(relation, NoLock);
    return result;
}

Counter update_counter(Oid counter, bool (*change)(Counter&, void*), void* argument) {
    Assert(!RecoveryInProgress());
    Relation relation = relation_open(counter, NoLock);
    const Buffer buffer = ReadBuffer(relation, 0);
    LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
    if (const Size size = Tuple(BufferGetPage(buffer)).size;
        MAXALIGN(size) != kPlainSize && size != kShortStampedSize && size != kStampedSize) {
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("sequence \"%s\" has a tuple of %zu bytes",
                       RelationGetRelationName(relation), size));
    }
    Counter changed = parse(relation, buffer, PageGetLSN(BufferGetPage(buffer)));
    if (change(changed, argument)) {
        store(relation, buffer, changed);
    }
    changed = parse(relation, buffer, PageGetLSN(BufferGetPage(buffer)));
    UnlockReleaseBuffer(buffer);
    relation_close(relation, NoLock);
    return changed;
}

}  // namespace idgen
