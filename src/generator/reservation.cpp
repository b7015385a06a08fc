#include "generator/reservation.h"

#include "generator/counter.h"
#include "generator/durability.h"
#include "server/roles.h"
#include "server/wait.h"

namespace idgen {
namespace {

// The counter that this process last locked for a reservation.
Oid last_reserved = InvalidOid;

LOCKTAG reservation_tag(Oid counter) {
    // The server locks relations under another kind of tag, so this one meets nobody else's.
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, counter, 0);
    return tag;
}

// setval() and not nextval(), which would change the caller's lastval(). It needs UPDATE, which
// those who draw do not have, and it runs no code of any user's.
Lsn write_counter(Oid counter, Id value) {
    run_as(BOOTSTRAP_SUPERUSERID, 0, [&] {
        DirectFunctionCall2(setval_oid, ObjectIdGetDatum(counter), Int64GetDatum(value));
    });
    // Most likely the WAL writer then flushes the record before anybody has to wait for it.
    XLogSetAsyncXactLSN(XactLastRecEnd);
    return XactLastRecEnd;
}

Id reserved(SharedState& state) {
    return with_lock(state, [&] { return state.supply.reserved; });
}

// The log position tells of a restore that set the counter to the very value it had.
bool is_news(SharedState& state, CounterValue found) {
    return with_lock(state, [&] {
        return found.value != state.supply.reserved || found.lsn > state.supply.reserved_lsn;
    });
}

void adopt_counter(Generator& generator) {
    SharedState& state = *generator.state;
    Supply& supply = state.supply;
    const CounterValue found = read_counter(generator.key.counter);
    const Id known = reserved(state);
    if (found.value - generator.counter_slack > known) {
        with_lock(state, [&] { supply.resume_at(found.value, found.lsn); });
    } else if (found.value > known) {
        with_lock(state, [&] { supply.note_counter(found.value, found.lsn); });
    } else if (is_news(state, found)) {
        // If it was set back, a crash now would repeat IDs.
        const Lsn lsn =
            found.value < known ? write_counter(generator.key.counter, known) : found.lsn;
        with_lock(state, [&] {
            supply.note_counter(known, lsn);
            supply.ring.restamp(lsn);
            // A restore has brought rows up to its value, and the ring may still hold their IDs.
            if (found.value > supply.cursor.load()) {
                supply.resume_at(known, lsn);
            }
            supply.floor.raise(found.value);
        });
    }
}

}  // namespace

void follow_counter(Generator& generator) {
    if (is_news(*generator.state, read_counter(generator.key.counter))) {
        begin_reservation(generator);
        end_reservation(generator);
    }
}

bool begin_reservation(Generator& generator, bool wait) {
    Assert(holds_relation_lock(generator.key.counter, RowExclusiveLock));
    Assert(!is_reserving() && !holds_lwlock());
    last_reserved = generator.key.counter;
    const LOCKTAG tag = reservation_tag(last_reserved);
    if (LockAcquire(&tag, ExclusiveLock, false, !wait) == LOCKACQUIRE_NOT_AVAIL) {
        return false;
    }
    adopt_counter(generator);
    return true;
}

void end_reservation(Generator& generator) {
    Assert(is_reserving() && last_reserved == generator.key.counter);
    const LOCKTAG tag = reservation_tag(generator.key.counter);
    LockRelease(&tag, ExclusiveLock, false);
}

void end_reservation_durably(Generator& generator) {
    SharedState& state = *generator.state;
    const Lsn lsn = with_lock(state, [&] { return state.supply.reserved_lsn; });
    end_reservation(generator);
    await_durable(lsn);
}

Lsn write_reserved(Generator& generator, Id value) {
    Assert(is_reserving() && last_reserved == generator.key.counter);
    Assert(value >= reserved(*generator.state));
    return write_counter(generator.key.counter, value);
}

void cover(Generator& generator, Id value) {
    if (value > reserved(*generator.state)) {
        raise_counter(generator, value, [](Lsn) {});
    }
}

void raise_idle_counter(Oid counter, Id value) {
    Assert(holds_relation_lock(counter, ShareRowExclusiveLock));
    Assert(value > read_counter(counter).value);
    write_counter(counter, value);
}

bool is_reserving() {
    return holds_lock(reservation_tag(last_reserved), ExclusiveLock);
}

}  // namespace idgen
