#include "generator/shared_state.h"

#include "server/datum.h"
#include "server/shared_memory.h"

namespace idgen {
namespace {

struct Entry {
    StateKey key;
    dsa_pointer next;
    SharedState state;
};

// A chained hash table. dshash cannot be scanned before PostgreSQL 15, and a sweep has to.
struct Table {
    static constexpr std::size_t kBuckets = 8192;
    static constexpr std::size_t kFirstSweep = 64;

    Table() { initialize_lock(&lock); }

    LWLock lock{};
    std::size_t size = 0;
    std::size_t sweep_at = kFirstSweep;
    std::array<dsa_pointer, kBuckets> buckets{};
};

Table& table() {
    return shared_singleton<Table>(Singleton::kGenerators);
}

Entry* entry_at(dsa_pointer pointer) {
    return static_cast<Entry*>(dsa_get_address(shared_area(), pointer));
}

// The link that points to the key's entry, or the empty one at the end of its chain.
dsa_pointer& link_to(StateKey key) {
    const uint32 hash = hash_combine(murmurhash32(key.database), murmurhash32(key.counter));
    dsa_pointer* link = &table().buckets[hash % Table::kBuckets];
    while (DsaPointerIsValid(*link) && entry_at(*link)->key != key) {
        link = &entry_at(*link)->next;
    }
    return *link;
}

Entry* find_or_add(StateKey key) {
    LWLockAcquire(&table().lock, LW_EXCLUSIVE);
    dsa_pointer& link = link_to(key);
    if (!DsaPointerIsValid(link)) {
        const dsa_pointer fresh = try_allocate_shared(sizeof(Entry));
        if (DsaPointerIsValid(fresh)) {
            auto* entry = new (entry_at(fresh)) Entry{key, InvalidDsaPointer, {}};
            initialize_lock(&entry->state.lock);
            link = fresh;
            ++table().size;
        }
    }
    Entry* entry = entry_at(link);
    LWLockRelease(&table().lock);
    return entry;
}

std::span<StateKey> all_keys() {
    LWLockAcquire(&table().lock, LW_SHARED);
    auto* keys = static_cast<StateKey*>(palloc(table().size * sizeof(StateKey)));
    std::size_t count = 0;
    for (const dsa_pointer first : table().buckets) {
        for (const Entry* entry = entry_at(first); entry != nullptr;
             entry = entry_at(entry->next)) {
            keys[count++] = entry->key;
        }
    }
    LWLockRelease(&table().lock);
    return {keys, count};
}

bool is_garbage(StateKey key) {
    if (key.database != MyDatabaseId) {
        return !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(key.database));
    }
    // A counter that we cannot see because it is still being created is locked by its creator.
    if (!ConditionalLockRelationOid(key.counter, AccessShareLock)) {
        return false;
    }
    const bool is_gone = state_key(key.counter) != key;
    UnlockRelationOid(key.counter, AccessShareLock);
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
    LWLockAcquire(&table().lock, LW_EXCLUSIVE);
    table().sweep_at = std::max(2 * table().size, Table::kFirstSweep);
    LWLockRelease(&table().lock);
}

}  // namespace

StateKey state_key(Oid counter) {
    Oid file = InvalidOid;
    HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(counter));
    if (HeapTupleIsValid(row)) {
        file = reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relfilenode;
        ReleaseSysCache(row);
    }
    return {MyDatabaseId, counter, file};
}

SharedState& attach_state(StateKey key) {
    LWLockAcquire(&table().lock, LW_SHARED);
    Entry* entry = entry_at(link_to(key));
    const bool is_sweep_due = table().size >= table().sweep_at;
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

void inspect_state(StateKey key, void (*inspect)(const SharedState&, void*), void* argument) {
    LWLockAcquire(&table().lock, LW_SHARED);
    if (Entry* entry = entry_at(link_to(key))) {
        with_lock(entry->state, [&] { inspect(entry->state, argument); });
    }
    LWLockRelease(&table().lock);
}

void free_state(StateKey key) {
    LWLockAcquire(&table().lock, LW_EXCLUSIVE);
    dsa_pointer& link = link_to(key);
    if (const dsa_pointer freed = link; DsaPointerIsValid(freed)) {
        link = entry_at(freed)->next;
        --table().size;
        table().sweep_at = std::min(table().sweep_at, 2 * table().size + Table::kFirstSweep);
        dsa_free(shared_area(), freed);
    }
    LWLockRelease(&table().lock);
}

IDGEN_FUNCTION(idgen_shared_memory) {
    sweep();
    LWLockAcquire(&table().lock, LW_SHARED);
    const auto size = static_cast<int64>(table().size);
    LWLockRelease(&table().lock);
    return form_row(result_row_type(fcinfo),
                    {Int64GetDatum(size), Int64GetDatum(sizeof(Table) + size * sizeof(Entry))});
}

}  // namespace idgen
