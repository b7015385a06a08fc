// Each generator's state in shared memory, and the table that finds it.
//
// Locks, in the order in which they are taken:
//
//  1. The counter's relation lock, RowExclusiveLock until the end of the transaction. It keeps the
//     definition from changing and the state from being freed.
//  2. The reservation lock (reservation.h), to move the counter.
//  3. The table's LWLock, to find, add or remove a state.
//  4. The state's own LWLock, for all of it but the cursor, the floor and the holds.
//
// Nothing that can wait or read a catalog happens under 3 or 4. The server's own LWLocks come last.
#pragma once

#include "core/history/limits.h"
#include "core/segment/double_buffer.h"
#include "core/segment/log_ahead.h"
#include "core/settled/finished_writers.h"
#include "core/snowflake/rules.h"
#include "generator/settled/lock_holders.h"
#include "server/pg.h"

namespace idgen {

// The file number tells a counter from an earlier one with its OID, and from itself before a
// rewrite.
struct StateKey {
    Oid database;
    Oid counter;
    Oid file;

    bool operator==(const StateKey&) const = default;
    [[nodiscard]] uint32 hash() const {
        return hash_combine(murmurhash32(database), murmurhash32(counter));
    }
};

StateKey state_key(Oid counter);

// See writers.h.
struct Writers {
    std::atomic<dsa_pointer> first{InvalidDsaPointer};  // of all holds; the list only grows
    int count = 0;
    std::atomic<bool> is_complete{false};  // those that were prepared before a restart are in it
};

// The next transaction ID when this was first called in the server's life.
Xid first_xid_seen();

void free_holds(Writers& writers);
std::size_t size_of_holds(const Writers& writers);

struct SharedState {
    LWLock lock;
    Supply supply;
    SegmentState segment;
    SnowflakeState snowflake;
    LogAhead sequence;  // under the reservation lock

    Writers writers;
    Observations observations;
    RecordedLimits limits;
    std::atomic<std::int64_t> checked_node{0};  // see node/node.cpp
    Micros next_warning = 0;                    // of having passed the gap, on the monotonic clock
    bool is_uncommitted =
        false;  // no record of the counter is known to follow its creation's commit
};

// For assertions: does this process hold lock 4 of any state?
bool holds_state_lock();
void note_state_lock(LWLock* lock);

// Runs `action` under the state's lock, and returns its result.
template <typename Action>
auto with_lock(SharedState& state, Action action) {
#ifdef USE_ASSERT_CHECKING
    Assert(!holds_state_lock());
    note_state_lock(&state.lock);
#endif
    LWLockAcquire(&state.lock, LW_EXCLUSIVE);
    if constexpr (std::is_void_v<decltype(action())>) {
        action();
        LWLockRelease(&state.lock);
    } else {
        auto result = action();
        LWLockRelease(&state.lock);
        return result;
    }
}

// Finds or adds a state, which stays valid while the caller holds lock 1.
SharedState& attach_state(StateKey key);

// Adds a state if there is none, for a caller who goes on with inspect_state().
void ensure_state(StateKey key);

// For a caller who has not bound the generator: calls `inspect` under locks 3 and 4, if there is a
// state.
void inspect_state(StateKey key, void (*inspect)(SharedState&, void*), void* argument);

template <typename Inspect>
void inspect_state(StateKey key, Inspect inspect) {
    inspect_state(
        key, [](SharedState& state, void* call) { (*static_cast<Inspect*>(call))(state); },
        &inspect);
}

// Frees a state that no connection can be using.
void free_state(StateKey key);

}  // namespace idgen
