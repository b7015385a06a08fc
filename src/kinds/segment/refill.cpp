#include "kinds/segment/refill.h"

#include "generator/history/standbys.h"
#include "kinds/segment/remote.h"
#include "server/clock.h"

namespace idgen {
namespace {

// With idgen.wait_for_slots, a range ends where a standby would go on. If that leaves no ID, a
// caller who needs one reserves one more gap, and then waits for the standby to confirm it.
std::optional<Range> next_range(Tag& tag, SegmentOrder order, bool is_needed) {
    const SegmentRules& rules = tag.rules;
    const Id limit = std::min(limit_of_slots(tag), rules.max_value);
    const std::optional<Range> range = cut_range(order.above, order.count, rules.residue, limit);
    if (range || !is_needed) {
        return range;
    }
    const std::int64_t gap = tag.gap.size(order.above);
    return cut_range(order.above, gap > 0 ? std::min(order.count, gap) : order.count, rules.residue,
                     rules.max_value);
}

// A caller that dies at any point here leaves no work half done: its locks are released, and a
// counter that is ahead of the ring is a gap like any other.
void reserve_next_range(Tag& tag, bool wait) {
    if (!begin_reservation(tag, wait)) {
        return;
    }
    const Micros now = wall_clock();
    const auto order = with_buffer(tag, [&](DoubleBuffer& buffer) { return buffer.order(now); });
    const auto range = order ? next_range(tag, *order, wait) : std::nullopt;
    if (range) {
        publish_range(tag, *order, *range, now);
    }
    end_reservation(tag);
}

}  // namespace

void publish_range(Tag& tag, SegmentOrder order, Range range, Micros now) {
    tag.raise_counter(range.last, [&](Lsn lsn) {
        DoubleBuffer(tag.state->supply, tag.state->segment, tag.rules)
            .publish(order, {range, lsn}, now);
    });
}

void refill(Tag& tag) {
    if (tag.is_remote()) {
        refill_from_source(tag);
    } else {
        reserve_next_range(tag, true);
    }
}

void prefetch(Tag& tag) {
    if (tag.is_remote()) {
        prefetch_from_source(tag);
    } else {
        reserve_next_range(tag, false);
    }
}

}  // namespace idgen
