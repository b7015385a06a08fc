#include "kinds/segment/refill.h"

#include "generator/binding.h"
#include "generator/counter.h"
#include "generator/durability.h"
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
        order ? cut_range(order->above, order->count, tag.rules.cut.residue, tag.rules.max_value)
              : std::nullopt;
    if (order && range) {
        publish_range(tag, *order, *range, now);
    }
    end_reservation(tag);
}

}  // namespace

void publish_range(Tag& tag, SegmentOrder order, Range range, Micros now) {
    const Lsn lsn = write_counter(tag.key.counter, range.last);
    with_buffer(tag, [&](DoubleBuffer& buffer) { buffer.publish(order, {range, lsn}, now); });
    flush_in_background(lsn);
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
