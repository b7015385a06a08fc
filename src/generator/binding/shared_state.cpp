#include "generator/binding/shared_state.h"

#include "server/datum.h"
#include "server/shared_table.h"

namespace idgen {
namespace {

struct Entry {
    StateKey key;
    SharedState state;
};

struct Table {
    static constexpr std::size_t kFirstSweep = 64;

    Table() { initialize_lock(&lock); }

    LWLock lock{};
    std::size_t sweep_at = kFirstSweep;  // entries
    std::atomic<Xid> first_xid{0};
    SharedTable<Entry, 8192> entries;
};

Table& table() {
    return shared_singleton<Table>(Singleton::kGenerators);
}

LWLock* last_state_lock = nullptr;

void lock_table(LWLockMode mode) {
    Assert(!holds_state_lock());
    LWLockAcquire(&table().lock, mode);
}

Entry* find_or_add(StateKey key) {
    lock_table(LW_EXCLUSIVE);
    Entry* entry = table().entries.find(key);
    if (entry == nullptr) {
        entry = table().entries.add(key);
        if (entry != nullptr) {
            initialize_lock(&entry->state.lock);
        }
    }
    LWLockRelease(&table().lock);
    return entry;
}

std::span<StateKey> all_keys() {
    lock_table(LW_SHARED);
    auto* keys = static_cast<StateKey*>(palloc(table().entries.size() * sizeof(StateKey)));
    std::size_t count = 0;
    table().entries.each([&](const Entry& entry) { keys[count++] = entry.key; });
    LWLockRelease(&table().lock);
    return {keys, count};
}

bool is_garbage(StateKey key) {
    if (key.database != MyDatabaseId) {
        return !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(key.database));
    }
    // This transaction may still use the state, or go back to it after a rollback.
    if (holds_relation_lock(key.counter, RowExclusiveLock) ||
        holds_relation_lock(key.counter, ShareRowExclusiveLock) ||
        holds_relation_lock(key.counter, AccessExclusiveLock)) {
        return false;
    }
    // Whoever is creating or rewriting a counter has a lock that conflicts with a draw's. One whose
    // creation was rolled back to a savepoint is left with a draw's lock, and still has its hold.
    const LOCKMODE lock =
        OidIsValid(state_key(key.counter).file) ? RowExclusiveLock : ShareRowExclusiveLock;
    if (!ConditionalLockRelationOid(key.counter, lock)) {
        return false;
    }
    const bool is_gone = state_key(key.counter) != key;
    UnlockRelationOid(key.counter, lock);
    return is_gone;
}

// Frees the states that *_drop did not: those of dropped databases, and of this database's counters
// that were dropped directly, rewritten or never committed.
void sweep() {
    const std::span<StateKey> keys = all_keys();
    // Only now, so that we know of every database that has a state in the list.
    AcceptInvalidationMessages();
    for (const StateKey key : keys) {
        CHECK_FOR_INTERRUPTS();
        if (is_garbage(key)) {
            free_state(key);
        }
    }
    pfree(keys.data());
    lock_table(LW_EXCLUSIVE);
    table().sweep_at = std::max(2 * table().entries.size(), Table::kFirstSweep);
    LWLockRelease(&table().lock);
}

}  // namespace

Xid first_xid_seen() {
    Xid first = table().first_xid.load();
    if (first == 0) {
        const Xid next = U64FromFullTransactionId(ReadNextFullTransactionId());
        first = table().first_xid.compare_exchange_strong(first, next) ? next : first;
    }
    return first;
}

bool holds_state_lock() {
    return last_state_lock != nullptr && LWLockHeldByMe(last_state_lock);
}

void note_state_lock(LWLock* lock) {
    last_state_lock = lock;
}

StateKey state_key(Oid counter) {
    Oid file = InvalidOid;
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(counter));
    if (HeapTupleIsValid(row)) {
        file = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relfilenode;
        ReleaseSysCache(row);
    }
    return {MyDatabaseId, counter, file};
}

namespace {

SharedState& find_or_add_state(StateKey key) {
    lock_table(LW_SHARED);
    Entry* entry = table().entries.find(key);
    const bool is_sweep_due = table().entries.size() >= table().sweep_at;
    LWLockRelease(&table().lock);

    if (entry == nullptr && !is_sweep_due) {
        entry = find_or_add(key);
    }
    if (entry == nullptr) {
        sweep();
        entry = find_or_add(key);
    }
    if (entry == nullptr) {
        report_shared_memory_full();
    }
    return entry->state;
}

}  // namespace

SharedState& attach_state(StateKey key) {
    Assert(holds_relation_lock(key.counter, RowExclusiveLock));
    return find_or_add_state(key);
}

void ensure_state(StateKey key) {
    find_or_add_state(key);
}

void inspect_state(StateKey key, void (*inspect)(SharedState&, void*), void* argument) {
    lock_table(LW_SHARED);
    if (Entry* entry = table().entries.find(key)) {
        with_lock(entry->state, [&] { inspect(entry->state, argument); });
    }
    LWLockRelease(&table().lock);
}

void free_state(StateKey key) {
    lock_table(LW_EXCLUSIVE);
    if (Entry* entry = table().entries.find(key)) {
        free_holds(entry->state.writers);
        free_observations(entry->state.observations);
        table().entries.remove(key);
    }
    table().sweep_at = std::min(table().sweep_at, 2 * table().entries.size() + Table::kFirstSweep);
    LWLockRelease(&table().lock);
}

IDGEN_FUNCTION(idgen_shared_memory) {
    sweep();
    lock_table(LW_SHARED);
    const auto count = static_cast<int64>(table().entries.size());
    std::size_t bytes = table().entries.bytes();
    table().entries.each([&](Entry& entry) {
        bytes += with_lock(entry.state, [&] { return size_of_holds(entry.state.writers); });
    });
    LWLockRelease(&table().lock);
    return form_row(result_row_type(fcinfo),
                    {Int64GetDatum(count), Int64GetDatum(static_cast<int64>(bytes))});
}

}  // namespace idgen
