#include "generator/counter/ring_generator.h"

#include "generator/history/skip.h"

namespace idgen {
namespace {

void require_in_bounds(Oid counter, Id value) {
    if (const Id highest = sequence_options(counter).seqmax; value > highest) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("value %s is out of bounds for sequence \"%s\"", decimal(value),
                       get_rel_name(counter)),
                errdetail("Its MAXVALUE is %s.", decimal(highest)));
    }
}

}  // namespace

void RingGenerator::check_storage(Relation counter) const {
    if (!RelationIsPermanent(counter)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the counter of %s is unlogged", describe(object)),
                errhint("Run ALTER SEQUENCE %s SET LOGGED, and advance past the IDs in use.",
                        quoted_relation_name(object)));
    }
    if (has_revocable_storage(counter)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the counter of %s was rewritten in this transaction", describe(object)),
                errdetail("A rollback would undo its reservations."),
                errhint("Commit the ALTER SEQUENCE first."));
    }
}

Id RingGenerator::reserved() const {
    return with_lock(*state, [&] { return state->supply.reserved; });
}

Id RingGenerator::high_water(const Counter& /*found*/) const {
    return with_lock(*state, [&] { return state->supply.high_water(); });
}

// The log position tells of a restore that set the counter to the very value it had.
bool RingGenerator::is_news(const Counter& found) const {
    return !found.stamp || with_lock(*state, [&] {
        return found.value() != state->supply.reserved || found.lsn > state->supply.reserved_lsn;
    });
}

Counter RingGenerator::write(Id value, const Stamp* stamp) {
    Assert(is_reserving(key.counter) && value >= reserved());
    require_in_bounds(key.counter, value);
    const NextRecord record(*this);
    const std::int64_t drawn = with_lock(*state, [&] { return state->supply.take_drawn(); });
    const Counter written = update_counter(key.counter, [&](Counter& counter) {
        if (value > counter.value()) {
            counter.last_value = value;
            counter.is_called = true;
        }
        if (stamp != nullptr) {
            counter.stamp = *stamp;
        }
        counter.stamp->written = counter.is_called ? value : Stamp::kNeverUsed;
        record.complete(*counter.stamp, drawn, value);
        return true;
    });
    // Most likely the WAL writer then flushes the record before anybody has to wait for it.
    XLogSetAsyncXactLSN(written.lsn);
    record.note(written);
    return written;
}

void RingGenerator::store(const Stamp& stamp, std::optional<Id> past) {
    const Id value = past.value_or(reserved());
    const Lsn lsn = write(value, &stamp).lsn;
    with_lock(*state, [&] {
        if (past) {
            state->supply.resume_at(value, lsn);
        } else {
            state->supply.note_counter(value, lsn);
            state->supply.ring.set_positions(lsn);
        }
    });
}

void RingGenerator::catch_up(const Counter& found) {
    const Id known = reserved();
    // A setval() may have taken the counter below IDs that this server has handed out. The cursor
    // keeps them from repeating now, but after a crash it would begin at the counter. So the
    // counter goes back to where we left it.
    const Assessment assessment = plan_resumption(*this, found, known);
    const Id value = assessment.value;
    Lsn lsn = found.lsn;
    if (value != found.value() || assessment.stamp != found.stamp ||
        (found.is_called && found.stamp->written != value)) {
        lsn = write(value, &assessment.stamp).lsn;
    }

    Supply& supply = state->supply;
    with_lock(*state, [&] {
        if (value - counter_slack > known) {
            supply.resume_at(value, lsn);
            return;
        }
        supply.note_counter(value, lsn);
        if (found.value() <= known) {
            supply.ring.set_positions(lsn);
            // A restore has brought rows up to its value, and the ring may still hold their IDs.
            if (found.value() > supply.cursor.load()) {
                supply.resume_at(value, lsn);
            }
            supply.floor.raise(found.value());
        }
    });
}

void RingGenerator::cover(Id value) {
    if (value > reserved()) {
        raise_counter(value, [](Lsn) {});
    }
}

void raise_idle_counter(Oid counter, Id value) {
    Assert(holds_relation_lock(counter, ShareRowExclusiveLock));
    require_in_bounds(counter, value);
    update_counter(counter, [&](Counter& found) {
        Assert(value > found.value());
        if (found.stamp && found.stamp->written == found.value()) {
            found.stamp->written = value;
        }
        found.last_value = value;
        found.is_called = true;
        return true;
    });
}

}  // namespace idgen
