#include "generator/reservation.h"

#include "generator/assessment.h"
#include "generator/durability.h"
#include "generator/standbys.h"
#include "server/clock.h"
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

Id reserved(SharedState& state) {
    return with_lock(state, [&] { return state.supply.reserved; });
}

Micros time_of_day(const Generator& generator) {
    return generator_kind(generator.object.kind).time_of_day();
}

void require_in_bounds(Oid counter, Id value) {
    if (const Id highest = sequence_options(counter).seqmax; value > highest) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("value %s is out of bounds for sequence \"%s\"", decimal(value),
                       get_rel_name(counter)),
                errdetail("Its MAXVALUE is %s.", decimal(highest)));
    }
}

// Stores a value, with this stamp or else the one that is there. If a setval() or nextval() has
// just taken the counter higher, it stays there, and the next binding hears of it.
Counter write(Generator& generator, Id value, const Stamp* stamp = nullptr) {
    Assert(is_reserving() && last_reserved == generator.key.counter);
    Assert(value >= reserved(*generator.state));
    require_in_bounds(generator.key.counter, value);
    const Id limit = limit_for(generator.gap, value);
    // Writing a user's sequence again as we know it must not undo a setval() of this very moment.
    const bool raises = !generator.is_users_sequence() || value > reserved(*generator.state);
    const Counter written = update_counter(generator.key.counter, [&](Counter& counter) {
        if (raises && value > counter.value()) {
            counter.last_value = value;
            counter.is_called = true;
        }
        if (stamp != nullptr) {
            counter.stamp = *stamp;
        }
        counter.stamp->written = counter.is_called ? value : Stamp::kNeverUsed;
        counter.stamp->limit = limit;
        return true;
    });
    // Most likely the WAL writer then flushes the record before anybody has to wait for it.
    XLogSetAsyncXactLSN(written.lsn);
    return written;
}

void note_limit(SharedState& state, const Counter& counter, Lsn confirmed) {
    if (counter.stamp) {
        with_lock(state, [&] { state.limits.add(counter.lsn, counter.stamp->limit, confirmed); });
    }
}

bool is_news(SharedState& state, const Counter& found) {
    return with_lock(state, [&] { return is_news(state.supply, found); });
}

// A commit need not be durable when others see it, and a crash that loses a creation loses all its
// reservations. So the first draw after that commit logs the counter again, and all wait for that.
bool needs_record_after_commit(const Generator& generator) {
    SharedState& state = *generator.state;
    return !generator.is_uncommitted && with_lock(state, [&] { return state.is_uncommitted; });
}

void log_skip(const Generator& generator, const Stamp& stamp) {
    ereport(LOG,
            errmsg("%s skipped from %s to %s", describe(generator.object),
                   decimal(stamp.skipped_from), decimal(stamp.skipped_to)),
            errdetail("Reservations up to there may have been lost with the WAL."),
            errhidestmt(true));
}

// The skip and the stamp that tells of it are one record, so neither outlives the other.
void adopt_counter(Generator& generator, const Counter& found) {
    SharedState& state = *generator.state;
    Supply& supply = state.supply;
    if (generator.is_users_sequence()) {
        // With no position, the counter stays news until the end, in case a cancel comes first.
        with_lock(state, [&] { supply.restart_at(found.value(), 0); });
    }
    const Id known = reserved(state);
    const Lsn confirmed = confirmed_position();
    note_limit(state, found, confirmed);

    Assessment assessment = assess(found, generator.key);
    // If it was set back, a crash now would repeat IDs.
    assessment.value = std::max(assessment.value, known);
    const bool has_skipped = assessment.settle(generator.gap, time_of_day(generator));
    const Id value = assessment.value;
    Counter counter = found;
    if (value != found.value() || assessment.stamp != found.stamp ||
        (found.is_called && found.stamp->written != value && !generator.is_users_sequence())) {
        counter = write(generator, value, &assessment.stamp);
        note_limit(state, counter, confirmed);
    }

    with_lock(state, [&] {
        if (value - generator.counter_slack > known) {
            supply.resume_at(value, counter.lsn);
            return;
        }
        supply.note_counter(value, counter.lsn);
        if (found.value() <= known) {
            supply.ring.restamp(counter.lsn);
            // A restore has brought rows up to its value, and the ring may still hold their IDs.
            if (found.value() > supply.cursor.load()) {
                supply.resume_at(value, counter.lsn);
            }
            supply.floor.raise(found.value());
        }
    });
    if (has_skipped) {
        log_skip(generator, assessment.stamp);
    }
}

// For a change to the stamp alone.
void rewrite(Generator& generator, const Stamp* stamp) {
    SharedState& state = *generator.state;
    const Id value = reserved(state);
    const Counter counter = write(generator, value, stamp);
    note_limit(state, counter, confirmed_position());
    with_lock(state, [&] {
        state.supply.note_counter(value, counter.lsn);
        state.supply.ring.restamp(counter.lsn);
    });
}

void warn_if_beyond_gap(const Generator& generator, Id value, Lsn confirmed) {
    if (!skips_by_itself(generator.gap) || waits_for_slots() || confirmed == kNoStandby) {
        return;
    }
    SharedState& state = *generator.state;
    const Micros now = monotonic_clock();
    const Micros clock = time_of_day(generator);
    const bool is_due = with_lock(state, [&] {
        if (value <= generator.gap.with_clock(state.limits.at_or_oldest(confirmed), clock) ||
            now < state.next_warning) {
            return false;
        }
        state.next_warning = now + kMinute;
        return true;
    });
    if (is_due) {
        ereport(LOG,
                errmsg("%s has reserved more than its gap beyond what a standby has confirmed",
                       describe(generator.object)),
                errdetail("If that standby were promoted now, IDs could repeat."),
                errhint("Raise failover_gap, or set idgen.wait_for_slots."), errhidestmt(true));
    }
}

}  // namespace

void follow_counter(Generator& generator) {
    generator.is_last_claim_current = false;
    const Counter found = read_counter(generator.key.counter);
    if (is_news(*generator.state, found) || needs_record_after_commit(generator)) {
        begin_reservation(generator);
        end_reservation(generator);
    }
    generator.seen = CounterWatch(found);
}

bool begin_reservation(Generator& generator, bool wait) {
    Assert(holds_relation_lock(generator.key.counter, RowExclusiveLock));
    Assert(!is_reserving() && !holds_lwlock());
    last_reserved = generator.key.counter;
    const LOCKTAG tag = reservation_tag(last_reserved);
    if (LockAcquire(&tag, ExclusiveLock, false, !wait) == LOCKACQUIRE_NOT_AVAIL) {
        return false;
    }
    SharedState& state = *generator.state;
    if (generator.is_uncommitted) {
        with_lock(state, [&] { state.is_uncommitted = true; });
    }
    if (const Counter found = read_counter(generator.key.counter); is_news(state, found)) {
        adopt_counter(generator, found);
    }
    if (needs_record_after_commit(generator)) {
        rewrite(generator, nullptr);
        with_lock(state, [&] { state.is_uncommitted = false; });
    }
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

bool is_reserving() {
    return holds_lock(reservation_tag(last_reserved), ExclusiveLock);
}

Counter write_raised(Generator& generator, Id value) {
    const Lsn confirmed = confirmed_position();
    warn_if_beyond_gap(generator, value, confirmed);
    const Counter counter = write(generator, value);
    note_limit(*generator.state, counter, confirmed);
    return counter;
}

std::optional<Slot> write_taken(Generator& generator, std::int64_t count, std::int64_t increment,
                                Id highest, Counter& before) {
    Assert(is_reserving() && last_reserved == generator.key.counter);
    std::optional<Range> range;
    const Counter written = update_counter(generator.key.counter, [&](Counter& counter) {
        before = counter;
        if (counter.last_value >= 0) {
            range = cut_range(counter.value(), count, {increment, counter.last_value % increment},
                              highest);
        }
        if (range) {
            counter.last_value = range->last;
            counter.is_called = true;
            counter.stamp->written = range->last;
            counter.stamp->limit = limit_for(generator.gap, range->last);
        }
        return range.has_value();
    });
    if (!range) {
        return std::nullopt;
    }
    XLogSetAsyncXactLSN(written.lsn);
    const Lsn confirmed = confirmed_position();
    warn_if_beyond_gap(generator, range->last, confirmed);
    note_limit(*generator.state, written, confirmed);
    return Slot{*range, written.lsn};
}

void cover(Generator& generator, Id value) {
    if (value > reserved(*generator.state)) {
        raise_counter(generator, value, [](Lsn) {});
    }
}

Id skip_by_hand(Generator& generator) {
    SharedState& state = *generator.state;
    const Counter found = read_counter(generator.key.counter);
    const Id high_water = with_lock(state, [&] { return state.supply.high_water(); });
    Assessment assessment{
        generator.is_users_sequence() ? std::max(found.last_value, reserved(state)) : high_water,
        *found.stamp};
    Stamp& stamp = assessment.stamp;
    assessment.skip(generator.gap, std::max(stamp.skips_owed, 1U), time_of_day(generator));
    stamp.skips_owed = 0;
    const Counter counter = write(generator, assessment.value, &stamp);
    note_limit(state, counter, confirmed_position());
    with_lock(state, [&] { state.supply.resume_at(assessment.value, counter.lsn); });
    log_skip(generator, stamp);
    return assessment.value;
}

void clear_doubts(Generator& generator) {
    Stamp stamp = *read_counter(generator.key.counter).stamp;
    stamp.doubts = 0;
    stamp.skips_owed = 0;
    rewrite(generator, &stamp);
}

void raise_idle_counter(Oid counter, Id value) {
    Assert(holds_relation_lock(counter, ShareRowExclusiveLock));
    require_in_bounds(counter, value);
    update_counter(counter, [&](Counter& found) {
        Assert(value > found.value());
        found.last_value = value;
        found.is_called = true;
        return true;
    });
}

void record_gap(Oid counter, const Gap& gap, bool is_restoring) {
    Assert(holds_relation_lock(counter, ShareRowExclusiveLock));
    const StateKey key = state_key(counter);
    const Counter found = read_counter(counter);
    const Id limit = limit_for(gap, found.value());
    Stamp stamp;
    if (found.stamp) {
        stamp = *found.stamp;
        // A skip that is due has to reach the limit that the old primary kept to.
        if (stamp.limit == limit || assess(found, key).skips_due > 0) {
            return;
        }
    } else if (is_restoring || (is_uncommitted(counter) && !found.is_called)) {
        // Whether a dump's value has come or is still to come, it will then look set by another.
        stamp = first_stamp(key, Stamp::kNeverUsed);
    } else {
        return;  // the first draw finds out what has happened to it
    }
    stamp.limit = limit;
    const Counter written = update_counter(counter, [&](Counter& changed) {
        changed.stamp = stamp;
        return true;
    });
    // Or the next draw would take our record for a restore, and give up the ring.
    inspect_state(key, [&](SharedState& state) {
        if (state.supply.reserved == written.value() && state.supply.reserved_lsn == found.lsn) {
            state.supply.note_counter(written.value(), written.lsn);
            state.limits.add(written.lsn, limit, 0);
        }
    });
}

void adopt_unstamped(Oid counter, const Gap& gap) {
    // After an update, connections that have the library of 1.0 may go on setting it.
    Stamp stamp = first_stamp(state_key(counter),
                              is_uncommitted(counter) ? Stamp::kNeverUsed : Stamp::kUnknown);
    update_counter(counter, [&](Counter& found) {
        if (found.stamp) {
            return false;
        }
        stamp.limit = limit_for(gap, found.value());
        found.stamp = stamp;
        return true;
    });
}

}  // namespace idgen
