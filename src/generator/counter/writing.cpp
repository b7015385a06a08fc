#include "generator/counter/writing.h"

#include "generator/history/assessment.h"
#include "generator/history/standbys.h"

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

Counter write_counter(Generator& generator, Id value, const Stamp* stamp) {
    Assert(is_reserving(generator.key.counter));
    Assert(value >= reserved_value(*generator.state));
    require_in_bounds(generator.key.counter, value);
    const Id limit = limit_for(generator.gap, value);
    // Writing a user's sequence again as we know it must not undo a setval() of this very moment.
    const bool raises = !generator.is_users_sequence() || value > reserved_value(*generator.state);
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

void rewrite_counter(Generator& generator, const Stamp* stamp) {
    SharedState& state = *generator.state;
    const Id value = reserved_value(state);
    const Counter counter = write_counter(generator, value, stamp);
    note_limit(state, counter, confirmed_position());
    with_lock(state, [&] {
        state.supply.note_counter(value, counter.lsn);
        state.supply.ring.set_positions(counter.lsn);
    });
}

Counter write_raised(Generator& generator, Id value) {
    const Lsn confirmed = confirmed_position();
    warn_if_beyond_gap(generator, value, confirmed);
    const Counter counter = write_counter(generator, value);
    note_limit(*generator.state, counter, confirmed);
    return counter;
}

std::optional<Slot> write_taken(Generator& generator, std::int64_t count, std::int64_t increment,
                                Id highest, Counter& before) {
    Assert(is_reserving(generator.key.counter));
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
    if (value > reserved_value(*generator.state)) {
        raise_counter(generator, value, [](Lsn) {});
    }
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

}  // namespace idgen
