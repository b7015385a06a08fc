#include "generator/binding.h"

#include "generator/counter.h"
#include "generator/lookup.h"

namespace idgen {
namespace {

// As with nextval(), the lock belongs to the top transaction, so it outlives a savepoint.
Oid lock_counter(Generator& generator) {
    ResourceOwner owner = CurrentResourceOwner;
    CurrentResourceOwner = TopTransactionResourceOwner;
    Oid counter = generator.key.counter;
    if (generator.is_loaded) {
        // Taking the lock reads the invalidations that may unload the generator.
        LockRelationOid(counter, RowExclusiveLock);
    }
    if (!generator.is_loaded) {
        counter = find_object(generator.object, RowExclusiveLock);
    }
    CurrentResourceOwner = owner;
    return counter;
}

// Either kind of counter could forget a reservation.
void require_durable_counter(const Generator& generator) {
    Relation counter = relation_open(generator.key.counter, NoLock);
    if (!RelationIsPermanent(counter)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the counter of %s is unlogged", describe(generator.object)),
                errhint("Run ALTER SEQUENCE %s SET LOGGED, and advance past the IDs in use.",
                        quoted_relation_name(generator.object)));
    }
    if (has_revocable_storage(counter)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the counter of %s was rewritten in this transaction",
                       describe(generator.object)),
                errdetail("A rollback would undo its reservations."),
                errhint("Commit the ALTER SEQUENCE first."));
    }
    relation_close(counter, NoLock);
}

Id known_counter(SharedState& state) {
    return with_lock(state, [&] { return state.supply.reserved; });
}

// The log position tells of a restore that set the counter to the very value it had.
bool was_set_by_another(SharedState& state, CounterValue found) {
    return with_lock(state, [&] {
        return found.value != state.supply.reserved || found.lsn > state.supply.reserved_lsn;
    });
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
    require_durable_counter(generator);
    generator.state = &attach_state(generator.key);
    generator.type->close_window(generator);

    // A look at the counter once per transaction lets a restore's setval() take effect at once.
    if (was_set_by_another(*generator.state, read_counter(generator.key.counter))) {
        begin_reservation(generator, true);
        end_reservation(generator);
    }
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
    watch_counter(generator, counter);
    generator.key = state_key(counter);
    if (generator.object.is_built_in()) {
        generator.type->load(generator, nullptr);
    } else {
        const Definition definition = read_definition(generator.object, counter);
        generator.type->load(generator, &definition);
    }
    // Our lock kept the definition from changing, whatever invalidations came meanwhile.
    generator.is_loaded = true;
}

void bind_to_draw(Generator& generator) {
    if (generator.is_bound()) {
        return;
    }
    const std::uint64_t epoch = binding_epoch;
    generator.epoch = 0;
    load_generator(generator);
    require_right_to_use(generator.object, generator.key.counter);
    attach(generator, "draw from");

    // If a grant changed after the check, this draw goes on and the next one binds again.
    generator.epoch = generator.is_loaded ? epoch : 0;
    generator.user = GetUserId();
    generator.commit_level = synchronous_commit;
}

void bind_to_advance(Generator& generator) {
    generator.epoch = 0;
    load_generator(generator);
    // The built-in counter belongs to the extension's owner, and the database's owner may set it.
    const Oid counter = generator.key.counter;
    if (!owns_relation(counter, GetUserId()) &&
        !(generator.object.is_built_in() &&
          pg_class_aclcheck(counter, GetUserId(), ACL_UPDATE) == ACLCHECK_OK)) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of %s", describe(generator.object)));
    }
    attach(generator, "advance");
}

Id current_value(Generator& generator) {
    if (!generator.is_bound()) {
        load_generator(generator);
        require_right_to_use(generator.object, generator.key.counter);
    }
    if (generator.current == kNoId) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("currval of %s is not yet defined in this session", describe(generator.object)));
    }
    return generator.current;
}

bool begin_reservation(Generator& generator, bool wait) {
    const Oid counter = generator.key.counter;
    if (!lock_reservation(counter, wait)) {
        return false;
    }
    SharedState& state = *generator.state;
    const CounterValue found = read_counter(counter);
    const Id known = known_counter(state);
    if (found.value - generator.counter_slack > known) {
        with_lock(state, [&] { state.supply.resume_at(found.value, found.lsn); });
    } else if (found.value > known) {
        with_lock(state, [&] { state.supply.note_counter(found.value, found.lsn); });
    } else if (was_set_by_another(state, found)) {
        // If it was set back, a crash now would repeat IDs.
        const Lsn lsn = write_counter(counter, known);
        with_lock(state, [&] {
            state.supply.note_counter(known, lsn);
            state.supply.ring.restamp(lsn);
            // A restore has brought rows up to its value, and the ring may still hold their IDs.
            if (found.value > state.supply.cursor.load()) {
                state.supply.resume_at(known, lsn);
            }
            state.supply.floor.raise(found.value);
        });
    }
    return true;
}

void end_reservation(Generator& generator) {
    unlock_reservation(generator.key.counter);
}

Datum draw_batch(FunctionCallInfo fcinfo, GeneratorClass& type, int name_argument,
                 int count_argument, Id (*draw)(Generator&)) {
    if (SRF_IS_FIRSTCALL()) {
        FuncCallContext* first = SRF_FIRSTCALL_INIT();
        const int64 count = PG_GETARG_INT64(count_argument);
        if (count < 0) {
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("count must not be negative: %lld", static_cast<long long>(count)));
        }
        Generator& generator = find_generator(type, bytes_of(PG_GETARG_DATUM(name_argument)));
        bind_to_draw(generator);
        first->max_calls = count;
        first->user_fctx = &generator;
    }
    FuncCallContext* call = SRF_PERCALL_SETUP();
    if (call->call_cntr == call->max_calls) {
        SRF_RETURN_DONE(call);
    }
    const Id id = draw(*static_cast<Generator*>(call->user_fctx));
    SRF_RETURN_NEXT(call, Int64GetDatum(id));
}

}  // namespace idgen
