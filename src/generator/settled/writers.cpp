#include "generator/settled/writers.h"

#include "server/shared_memory.h"

namespace idgen {
namespace {

struct OwnHold {
    Generator* generator;
    Hold* hold;  // no sweep frees it while this transaction has its lock on the counter
    StateKey key;
};

std::span<OwnHold> own_holds;
std::size_t own_count = 0;
std::uint64_t transactions = 0;

Hold& hold_at(dsa_pointer pointer) {
    return *static_cast<Hold*>(dsa_get_address(shared_area(), pointer));
}

// The first hold for which `test` is true, or nullptr.
template <typename Test>
Hold* find_hold(const Writers& writers, Test test) {
    for (dsa_pointer next = writers.first.load(); DsaPointerIsValid(next);) {
        Hold& hold = hold_at(next);
        if (test(hold)) {
            return &hold;
        }
        next = hold.next;
    }
    return nullptr;
}

template <typename Action>
void with_mutex(Hold& hold, Action action) {
    SpinLockAcquire(&hold.mutex);
    action();
    SpinLockRelease(&hold.mutex);
}

// Under the hold's mutex.
void release(Hold& hold, Xid committed) {
    if (committed != 0) {
        hold.finished.add(committed, hold.floor.load(std::memory_order_relaxed));
    }
    hold.state.store(Hold::kFree, std::memory_order_relaxed);
}

// Nobody tells us when a prepared transaction ends. Taking a rollback for a commit does no harm.
void release_if_ended(Hold& hold) {
    Xid xid = 0;
    with_mutex(hold, [&] { xid = hold.state == Hold::kPrepared ? hold.xid : 0; });
    if (xid != 0 && !TransactionIdIsInProgress(static_cast<TransactionId>(xid))) {
        with_mutex(hold, [&] {
            if (hold.state == Hold::kPrepared && hold.xid == xid) {
                release(hold, xid);
            }
        });
    }
}

bool try_to_take(Hold& hold, Id floor, TimestampTz since) {
    const Hold::State seen = hold.state.load(std::memory_order_relaxed);
    if (seen == Hold::kOpen) {
        return false;
    }
    if (seen == Hold::kPrepared) {
        release_if_ended(hold);
    }
    bool is_taken = false;
    with_mutex(hold, [&] {
        is_taken = hold.state.load(std::memory_order_relaxed) == Hold::kFree;
        if (is_taken) {
            hold.state.store(Hold::kOpen, std::memory_order_relaxed);
            hold.floor.store(floor, std::memory_order_relaxed);
            hold.pid = MyProcPid;
            hold.since = since;
        }
    });
    return is_taken;
}

// Under the state's lock. It is free, or else belongs to that prepared transaction.
void add_hold(Writers& writers, Xid prepared = 0) {
    const dsa_pointer pointer = try_allocate_shared(sizeof(Hold));
    if (!DsaPointerIsValid(pointer)) {
        report_shared_memory_full();
    }
    Hold& hold = *new (&hold_at(pointer)) Hold();
    SpinLockInit(&hold.mutex);
    hold.state = prepared != 0 ? Hold::kPrepared : Hold::kFree;
    hold.xid = prepared;
    hold.next = writers.first.load();
    writers.first.store(pointer);
    ++writers.count;
}

void end_holds(XactEvent event) {
    const Xid xid =
        event == XACT_EVENT_ABORT ? 0 : U64FromFullTransactionId(GetTopFullTransactionIdIfAny());
    for (const OwnHold& own : own_holds.first(std::exchange(own_count, 0))) {
        own.generator->held = nullptr;
        with_mutex(*own.hold, [&] {
            if (event == XACT_EVENT_PREPARE) {
                own.hold->state = Hold::kPrepared;
                own.hold->xid = xid;
            } else {
                release(*own.hold, xid);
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
            add_hold(writers, xid);
        }
        writers.is_complete.store(true);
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
    if (!state.writers.is_complete.load()) {
        note_recovered(state, generator.key.counter);
    }
    // In a procedure that commits, the transaction begins after the statement.
    const TimestampTz since =
        std::max(GetCurrentStatementStartTimestamp(), GetCurrentTransactionStartTimestamp());
    const Id floor = is_ordered ? state.supply.cursor.load() : kNoId;
    const auto take = [&](Hold& hold) { return try_to_take(hold, floor, since); };
    Hold* hold = generator.last_hold;
    if (hold == nullptr || !take(*hold)) {
        while ((hold = find_hold(state.writers, take)) == nullptr) {
            with_lock(state, [&] { add_hold(state.writers); });
        }
    }
    own_holds[own_count++] = {&generator, hold, generator.key};
    generator.held = &state;
    return generator.last_hold = hold;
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
        auto* finished =
            static_cast<FinishedWriters*>(palloc((writers.count + 1) * sizeof(FinishedWriters)));
        std::size_t count = 0;
        std::size_t holds = 0;
        find_hold(writers, [&](Hold& hold) {
            with_mutex(hold, [&] {
                finished[holds++] = hold.finished;
                if (hold.state != Hold::kFree) {
                    const bool is_open = hold.state == Hold::kOpen;
                    copies[count++] = {hold.floor.load(std::memory_order_relaxed),
                                       is_open ? hold.pid : 0, is_open ? 0 : hold.xid, hold.since};
                }
            });
            return false;
        });
        list.writers = {copies, count};
        list.finished = {finished, holds};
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
    while (DsaPointerIsValid(writers.first.load())) {
        dsa_free(shared_area(), writers.first.exchange(hold_at(writers.first.load()).next));
    }
}

std::size_t size_of_holds(const Writers& writers) {
    return writers.count * sizeof(Hold);
}

}  // namespace idgen
