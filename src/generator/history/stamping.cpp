#include "generator/history/stamping.h"

#include "generator/history/assessment.h"

namespace idgen {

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

void give_first_stamp(Oid counter, const Gap& gap) {
    Stamp stamp = first_stamp(state_key(counter), Stamp::kNeverUsed);
    update_counter(counter, [&](Counter& found) {
        if (found.stamp) {
            return false;
        }
        stamp.written = found.is_called ? found.value() : Stamp::kNeverUsed;
        stamp.limit = limit_for(gap, found.value());
        found.stamp = stamp;
        return true;
    });
}

}  // namespace idgen
