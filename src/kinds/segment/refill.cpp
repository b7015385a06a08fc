#include "kinds/segment/refill.h"

#include "kinds/segment/remote.h"
#include "server/clock.h"

namespace idgen {
namespace {

// A caller that dies at any point here leaves no work half done: its locks are released, and a
// counter that is ahead of the ring is a gap like any other.
void reserve_next_range(Tag& tag, bool wait) {
    if (!begin_reservation(tag, wait)) {
        return;
    }
    const Micros now = wall_clock();
    const auto order = with_buffer(tag, [&](DoubleBuffer& buffer) { return buffer.order(now); });
    const auto range =
        order ? cut_range(order->above, order->count, tag.rules.residue, tag.rules.max_value)
              : std::nullopt;
    if (order && range) {
        publish_range(tag, *order, *range, now);
    }
    end_reservation(tag);
}

}  // namespace

void publish_range(Tag& tag, SegmentOrder order, Range range, Micros now) {
    raise_counter(tag, range.last, [&](Lsn lsn) {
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
