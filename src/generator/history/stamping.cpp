#include "generator/history/stamping.h"

#include "generator/history/assessment.h"
#include "generator/history/lineage.h"

namespace idgen {
namespace {

// A default gap depends on columns that a new generator does not have yet.
Id limit_before_use(const Gap& gap, const Stamp& stamp, Id value) {
    return stamp.ceiling == 0 && gap.is_default() ? kNoId : limit_for(gap, value);
}

}  // namespace

void record_gap(Oid counter, Gap gap) {
    Assert(holds_relation_lock(counter, ShareRowExclusiveLock));
    const Counter found = read_counter(counter);
    if (!found.stamp) {
        // For any other, the first draw finds out what has happened to it.
        if (is_uncommitted(counter) && !found.is_called) {
            give_first_stamp(counter, gap);
        }
        return;
    }
    Stamp stamp = *found.stamp;
    gap.set_ceiling(stamp.ceiling > 0 ? stamp.ceiling : kMaxId);
    stamp.limit = limit_before_use(gap, stamp, found.value());
    // A skip that is due has to reach the limit that the old primary kept to.
    if (stamp == found.stamp || count_takeovers(stamp.server(), present_server()) > 0) {
        return;
    }
    stamp.earlier_lsn = 0;
    const Counter written = update_counter(counter, [&](Counter& changed) {
        changed.stamp = stamp;
        return true;
    });
    // Or the next draw would take our record for a restore, and give up the ring.
    inspect_state(state_key(counter), [&](SharedState& state) {
        if (state.supply.reserved == written.value() && state.supply.reserved_lsn == found.lsn) {
            state.supply.note_counter(written.value(), written.lsn);
            state.limits.add(written.lsn, Reach::of(gap, written.value(), stamp.record()), 0);
        }
    });
}

void give_first_stamp(Oid counter, const Gap& gap) {
    Stamp stamp = present_stamp(state_key(counter), Stamp{});
    const Origin origin = notice_origin();
    stamp.era = origin.era;
    stamp.copies = origin.copies;
    update_counter(counter, [&](Counter& found) {
        if (found.stamp) {
            return false;
        }
        stamp.written = found.is_called ? found.value() : Stamp::kNeverUsed;
        stamp.limit = limit_before_use(gap, stamp, found.value());
        found.stamp = stamp;
        return true;
    });
}

}  // namespace idgen
