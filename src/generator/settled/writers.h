// The transactions that have drawn from a generator, which is what a settled ID depends on.
//
// Before its first claim, a transaction takes a *hold*: a note in the shared state that its IDs
// will be above the cursor as it then is. A commit moves the hold among the finished writers, after
// the commit has become visible, so a reader always finds it in one place or the other. A rollback
// drops it, and a prepared transaction leaves it with its transaction ID.
#pragma once

#include "generator/generator.h"

namespace idgen {

struct Hold {
    enum State { kFree, kOpen, kPrepared };

    dsa_pointer next = InvalidDsaPointer;
    dsa_pointer next_free = InvalidDsaPointer;
    std::atomic<Id> floor{kNoId};  // its owner may raise this with no lock
    State state = kFree;
    int pid = 0;
    Xid xid = 0;  // once prepared
    TimestampTz since = 0;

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

// A copy of what a generator's writers were at one moment, in the current memory context.
struct WriterList {
    struct Writer {
        Id floor;
        int pid;  // 0 if it is prepared
        Xid xid;
        TimestampTz since;  // 0 if that is not known
    };

    std::span<Writer> writers;
    FinishedWriters finished;

    Id drawn = kNoId;  // every later draw is above this, once `lsn` is durable
    Lsn lsn = 0;
};

// The caller holds a lock on the counter.
WriterList list_writers(Oid counter);

// For a transaction ID that is recent, or was when a snapshot was taken.
Xid with_epoch(TransactionId xid, FullTransactionId next);

}  // namespace idgen
