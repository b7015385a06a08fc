#include "generator/binding/binding.h"

#include "generator/counter/advance.h"
#include "generator/counter/reservation.h"
#include "generator/definition/catalog.h"
#include "server/roles.h"

namespace idgen {

std::uint64_t binding_epoch = 1;

namespace {

struct ByCounter {
    Oid key;
    Generator* generator;
};

HTAB* by_counter = nullptr;

// Counts changes of roles, after which a right has to be checked again.
std::uint64_t roles_epoch = 1;

void unload(Generator& generator) {
    generator.is_loaded = false;
    generator.epoch = 0;
}

// Grants, drops and the catalogs' trigger all invalidate the counter's relation cache entry.
void on_relation_change(Datum /*argument*/, Oid relation) {
    if (OidIsValid(relation)) {
        if (auto* entry =
                static_cast<ByCounter*>(hash_search(by_counter, &relation, HASH_FIND, nullptr))) {
            unload(*entry->generator);
        }
        return;
    }
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, by_counter);
    while (auto* entry = static_cast<ByCounter*>(hash_seq_search(&scan))) {
        unload(*entry->generator);
    }
}

// What can fail comes before by_counter is set, so that the next call tries again.
void start_watching() {
    RegisterXactCallback([](XactEvent, void*) { unbind_all_generators(); }, nullptr);

    constexpr long kInitialSize = 16;
    HASHCTL options{};
    options.keysize = sizeof(Oid);
    options.entrysize = sizeof(ByCounter);
    by_counter = hash_create("pg_idgen counters", kInitialSize, &options, HASH_ELEM | HASH_BLOBS);

    CacheRegisterRelcacheCallback(on_relation_change, 0);
    watch_roles([](Datum, int, uint32) {
        ++roles_epoch;
        unbind_all_generators();
    });
}

// From now on, a change to `counter`, and no longer to the one in its key, unloads `generator`.
void watch_counter(Generator& generator, Oid counter) {
    if (by_counter == nullptr) {
        start_watching();
    }
    auto* entry = static_cast<ByCounter*>(
        hash_search(by_counter, &generator.key.counter, HASH_FIND, nullptr));
    if (entry != nullptr && entry->generator == &generator) {
        hash_search(by_counter, &generator.key.counter, HASH_REMOVE, nullptr);
    }
    static_cast<ByCounter*>(hash_search(by_counter, &counter, HASH_ENTER, nullptr))->generator =
        &generator;
}

// As with nextval(), the lock belongs to the top transaction, so it outlives a savepoint.
Oid lock_counter(Generator& generator) {
    ResourceOwner owner = CurrentResourceOwner;
    CurrentResourceOwner = TopTransactionResourceOwner;
    Oid counter = generator.key.counter;
    if (generator.is_loaded) {
        // Taking the lock reads the invalidations that may unload the generator.
        LockRelationOid(counter, RowExclusiveLock);
        if (!generator.is_loaded) {
            UnlockRelationOid(counter, RowExclusiveLock);
        }
    }
    if (!generator.is_loaded) {
        counter = find_object(generator.object, RowExclusiveLock);
    }
    CurrentResourceOwner = owner;
    return counter;
}

void attach(Generator& generator, const char* action) {
    // This also keeps states out of a standby, where the counter moves under them.
    if (XactReadOnly) {
        ereport(
            ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
            errmsg("cannot %s %s in a read-only transaction", action, describe(generator.object)));
    }
    if (IsInParallelMode()) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_TRANSACTION_STATE),
            errmsg("cannot %s %s during a parallel operation", action, describe(generator.object)));
    }
    generator.close_window();
    // Whatever frees a state or changes the counter's relation also unloads the generator. So as a
    // rule, all that an earlier transaction found out still holds.
    if (generator.is_attached && generator.seen.is_unchanged() &&
        GetCurrentTransactionStartTimestamp() < generator.follow_by) {
        return;
    }
    generator.is_attached = false;
    Relation counter = relation_open(generator.key.counter, NoLock);
    generator.check_storage(counter);
    generator.is_uncommitted = is_uncommitted(counter);
    relation_close(counter, NoLock);
    generator.state = &attach_state(generator.key);
    generator.last_hold = nullptr;
    follow_counter(generator);
    generator.is_attached = !generator.is_uncommitted;
}

}  // namespace

void load_generator(Generator& generator) {
    const Oid counter = lock_counter(generator);
    if (generator.is_loaded) {
        return;
    }
    if (!OidIsValid(counter)) {
        report_missing(generator.object);
    }
    if (counter != generator.key.counter) {
        generator.current = kNoId;
    }
    generator.is_attached = false;
    generator.user = InvalidOid;
    watch_counter(generator, counter);
    generator.key = state_key(counter);
    const Definition definition = read_definition(generator.object, counter);
    generator.load(definition);
    generator.gap = generator_kind(generator.object.kind).gap(definition);
    // Our lock kept the definition from changing, whatever invalidations came meanwhile.
    generator.is_loaded = true;
}

void bind_to_draw(Generator& generator) {
    if (generator.is_bound()) {
        return;
    }
    generator.epoch = 0;
    load_generator(generator);
    const std::uint64_t epoch = binding_epoch;
    const std::uint64_t roles = roles_epoch;
    if (generator.user != GetUserId() || generator.roles_epoch != roles) {
        require_right_to_use(generator.object, generator.key.counter);
    }
    attach(generator, "draw from");

    // If a grant changed after the check, this draw goes on and the next one binds again.
    generator.epoch = generator.is_loaded ? epoch : 0;
    generator.user = GetUserId();
    generator.roles_epoch = roles;
    generator.commit_level = synchronous_commit;
}

void bind_to_advance(Generator& generator) {
    generator.epoch = 0;
    load_generator(generator);
    if (!may_advance(generator.key.counter)) {
        report_not_owner(generator.object);
    }
    attach(generator, "advance");
}

void unbind_after_advance(Generator& generator) {
    ResourceOwner owner = std::exchange(CurrentResourceOwner, TopTransactionResourceOwner);
    UnlockRelationOid(generator.key.counter, RowExclusiveLock);
    CurrentResourceOwner = owner;
}

}  // namespace idgen
