#include "generator/settled/writers.h"

#include "server/shared_memory.h"

namespace idgen {
namespace {

struct OwnHold {
    Generator* generator;
    SharedState* state;  // no sweep frees it while this transaction has its lock on the counter
    dsa_pointer hold;
    StateKey key;
};

std::span<OwnHold> own_holds;
std::size_t own_count = 0;
std::uint64_t transactions = 0;

Hold& hold_at(dsa_pointer pointer) {
    return *static_cast<Hold*>(dsa_get_address(shared_area(), pointer));
}

// These three run under the state's lock.

void release(Writers& writers, dsa_pointer pointer, Xid committed) {
    Hold& hold = hold_at(pointer);
    if (committed != 0) {
        writers.finished.add(committed, hold.floor.load(std::memory_order_relaxed));
    }
    hold.state = Hold::kFree;
    hold.next_free = std::exchange(writers.first_free, pointer);
}

// Nobody tells us when a prepared transaction ends. Taking a rollback for a commit does no harm.
void release_ended_prepared(Writers& writers) {
    for (dsa_pointer pointer = writers.first; DsaPointerIsValid(pointer) && writers.prepared > 0;) {
        const Hold& hold = hold_at(pointer);
        if (hold.state == Hold::kPrepared &&
            !TransactionIdIsInProgress(static_cast<TransactionId>(hold.xid))) {
            release(writers, pointer, hold.xid);
            --writers.prepared;
        }
        pointer = hold.next;
    }
}

dsa_pointer acquire(Writers& writers, Hold::State state, Id floor) {
    if (!DsaPointerIsValid(writers.first_free)) {
        release_ended_prepared(writers);
    }
    dsa_pointer pointer = writers.first_free;
    if (DsaPointerIsValid(pointer)) {
        writers.first_free = hold_at(pointer).next_free;
    } else {
        pointer = try_allocate_shared(sizeof(Hold));
        if (!DsaPointerIsValid(pointer)) {
            report_shared_memory_full();
        }
        (new (&hold_at(pointer)) Hold())->next = std::exchange(writers.first, pointer);
        ++writers.count;
    }
    Hold& hold = hold_at(pointer);
    hold.state = state;
    hold.floor.store(floor, std::memory_order_relaxed);
    hold.since = 0;
    return pointer;
}

void end_holds(XactEvent event) {
    const Xid xid =
        event == XACT_EVENT_ABORT ? 0 : U64FromFullTransactionId(GetTopFullTransactionIdIfAny());
    for (const OwnHold& own : own_holds.first(std::exchange(own_count, 0))) {
        own.generator->held = nullptr;
        Writers& writers = own.state->writers;
        with_lock(*own.state, [&] {
            if (event == XACT_EVENT_PREPARE) {
                hold_at(own.hold).state = Hold::kPrepared;
                hold_at(own.hold).xid = xid;
                ++writers.prepared;
            } else {
                release(writers, own.hold, xid);
            }
        });
    }
}

// It runs while the transaction still has its locks, and after the commit it must not fail.
void end_transaction(XactEvent event, void* /*argument*/) {
    if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE) {
        ++transactions;
        end_holds(event);
    }
}

void watch_transactions() {
    if (transactions == 0) {
        RegisterXactCallback(end_transaction, nullptr);
        transactions = 1;
    }
}

// The transactions that were prepared before a restart and have a lock on the counter. Which IDs
// they drew is lost.
std::span<Xid> find_recovered(Oid counter) {
    if (max_prepared_xacts == 0) {
        return {};
    }
    first_xid_seen();  // the sooner, the fewer transactions a reader has to suspect
    LOCKTAG tag;
    SET_LOCKTAG_RELATION(tag, MyDatabaseId, counter);
    int count = 0;
    const VirtualTransactionId* holders = GetLockConflicts(&tag, ShareLock, &count);
    const FullTransactionId next = ReadNextFullTransactionId();
    auto* xids = static_cast<Xid*>(palloc((count + 1) * sizeof(Xid)));
    std::size_t found = 0;
    for (const VirtualTransactionId& holder : std::span(holders, count)) {
        if (VirtualTransactionIdIsRecoveredPreparedXact(holder)) {
            xids[found++] = with_epoch(holder.localTransactionId, next);
        }
    }
    return {xids, found};
}

// Before the first hold of this server's life. It may be tried again after an error.
void note_recovered(SharedState& state, Oid counter) {
    const std::span<Xid> recovered = find_recovered(counter);
    Writers& writers = state.writers;
    with_lock(state, [&] {
        if (writers.is_complete.load(std::memory_order_relaxed)) {
            return;
        }
        for (const Xid xid : recovered) {
            hold_at(acquire(writers, Hold::kPrepared, kNoId)).xid = xid;
            ++writers.prepared;
        }
        writers.is_complete.store(true, std::memory_order_relaxed);
    });
}

}  // namespace

Hold* take_hold(Generator& generator, bool is_ordered) {
    watch_transactions();
    if (own_count == own_holds.size()) {
        const std::size_t size = std::max<std::size_t>(2 * own_count, 8);
        void* memory = own_count == 0 ? MemoryContextAlloc(TopMemoryContext, size * sizeof(OwnHold))
                                      : repalloc(own_holds.data(), size * sizeof(OwnHold));
        own_holds = {static_cast<OwnHold*>(memory), size};
    }
    SharedState& state = *generator.state;
    if (!state.writers.is_complete.load(std::memory_order_relaxed)) {
        note_recovered(state, generator.key.counter);
    }
    // In a procedure that commits, the transaction begins after the statement.
    const TimestampTz since =
        std::max(GetCurrentStatementStartTimestamp(), GetCurrentTransactionStartTimestamp());
    return with_lock(state, [&] {
        const dsa_pointer pointer =
            acquire(state.writers, Hold::kOpen, is_ordered ? state.supply.cursor.load() : kNoId);
        Hold& hold = hold_at(pointer);
        hold.pid = MyProcPid;
        hold.since = since;
        own_holds[own_count++] = {&generator, &state, pointer, generator.key};
        generator.held = &state;
        return &hold;
    });
}

std::uint64_t transaction_number() {
    watch_transactions();
    return transactions;
}

WriterList list_writers(Oid counter) {
    // First: if no state turns up, nobody had drawn when we read this.
    const Counter found = read_counter(counter);
    WriterList list;
    list.drawn = found.value();
    list.lsn = found.lsn;

    bool is_complete = false;
    inspect_state(state_key(counter), [&](const SharedState& state) {
        const Supply& supply = state.supply;
        if (supply.resumptions > 0) {
            // An advance takes the cursor beyond the counter for a moment.
            list.drawn = std::min(supply.cursor.load(), supply.reserved);
            const bool is_in_ring =
                !supply.ring.empty() && list.drawn <= supply.ring.front().range.last;
            list.lsn = is_in_ring ? supply.ring.front().lsn : supply.reserved_lsn;
        }
        const Writers& writers = state.writers;
        is_complete = writers.is_complete.load(std::memory_order_relaxed);
        auto* copies = static_cast<WriterList::Writer*>(
            palloc((writers.count + 1) * sizeof(WriterList::Writer)));
        std::size_t count = 0;
        for (dsa_pointer next = writers.first; DsaPointerIsValid(next); next = hold_at(next).next) {
            if (const Hold& hold = hold_at(next); hold.state != Hold::kFree) {
                const bool is_open = hold.state == Hold::kOpen;
                copies[count++] = {hold.floor.load(std::memory_order_relaxed),
                                   is_open ? hold.pid : 0, is_open ? 0 : hold.xid, hold.since};
            }
        }
        list.writers = {copies, count};
        list.finished = writers.finished;
    });

    if (!is_complete) {
        const std::span<Xid> recovered = find_recovered(counter);
        const std::size_t count = recovered.size();
        list.writers = {
            static_cast<WriterList::Writer*>(palloc((count + 1) * sizeof(WriterList::Writer))),
            count};
        std::transform(recovered.begin(), recovered.end(), list.writers.begin(), [](Xid xid) {
            return WriterList::Writer{kNoId, 0, xid, 0};
        });
    }
    return list;
}

void forget_own_holds(StateKey key) {
    const std::span<OwnHold> all = own_holds.first(own_count);
    const auto kept =
        std::partition(all.begin(), all.end(), [&](const OwnHold& own) { return own.key != key; });
    std::for_each(kept, all.end(), [](const OwnHold& own) { own.generator->held = nullptr; });
    own_count = kept - all.begin();
}

Xid with_epoch(TransactionId xid, FullTransactionId next) {
    return U64FromFullTransactionId(next) - (XidFromFullTransactionId(next) - xid);
}

void free_holds(Writers& writers) {
    while (DsaPointerIsValid(writers.first)) {
        dsa_free(shared_area(), std::exchange(writers.first, hold_at(writers.first).next));
    }
}

std::size_t size_of_holds(const Writers& writers) {
    return writers.count * sizeof(Hold);
}

}  // namespace idgen
