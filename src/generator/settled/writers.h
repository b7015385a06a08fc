// The transactions that have drawn from a generator, which is what a settled ID depends on.
//
// Before its first claim, a transaction takes a *hold*: a slot in shared memory which says that its
// IDs will be above the cursor as it then is. A commit moves that note among the slot's finished
// writers, after the commit has become visible, so a reader always finds it in one place or the
// other. A rollback drops it, and a prepared transaction leaves it with its transaction ID.
//
// A generator has as many slots as it has had writers at once, and a connection goes back to the
// one that it had last. So writers share no lock: a slot's spinlock is only for its readers. A
// reader reads the cursor first, and whoever had moved it by then had taken a hold before.
#pragma once

#include "generator/generator.h"

namespace idgen {

struct Hold {
    enum State { kFree, kOpen, kPrepared };

    dsa_pointer next = InvalidDsaPointer;  // never changes
    slock_t mutex{};                       // for all that follows
    std::atomic<State> state{kFree};       // may be read with no lock, as a hint
    std::atomic<Id> floor{kNoId};          // its owner may raise this with no lock
    int pid = 0;
    Xid xid = 0;  // once prepared
    TimestampTz since = 0;
    FinishedWriters finished;

    // For the transaction's first ID.
    void tighten(Id first) { floor.store(first - 1, std::memory_order_relaxed); }
};

Hold* take_hold(Generator& generator, bool is_ordered);

// Before every claim. Returns the hold if it is new. Without `is_ordered`, the transaction may
// return IDs from below the cursor, and holds the bound at the minimum.
inline Hold* hold_bound(Generator& generator, bool is_ordered = true) {
    return generator.held == generator.state ? nullptr : take_hold(generator, is_ordered);
}

// For a commit that is about to free this state, and the holds with it.
void forget_own_holds(StateKey key);

// Counts this connection's transactions.
std::uint64_t transaction_number();

// A copy of a generator's writers, in the current memory context.
struct WriterList {
    struct Writer {
        Id floor;
        int pid;  // 0 if it is prepared
        Xid xid;
        TimestampTz since;  // 0 if that is not known
    };

    std::span<Writer> writers;
    std::span<FinishedWriters> finished;

    Id drawn = kNoId;  // every later draw is above this, once `lsn` is durable
    Lsn lsn = 0;
};

// The caller holds a lock on the counter.
WriterList list_writers(Oid counter);

// For a transaction ID that is recent, or was when a snapshot was taken.
Xid with_epoch(TransactionId xid, FullTransactionId next);

}  // namespace idgen
