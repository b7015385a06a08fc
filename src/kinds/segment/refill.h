// Putting ranges in a tag's ring.
#pragma once

#include "generator/counter/ring_generator.h"
#include "kinds/segment/tag.h"

namespace idgen {

// Runs `action` on a bound tag's shared state, under its lock.
template <typename Action>
auto with_buffer(Tag& tag, Action action) {
    return with_lock(*tag.state, [&] {
        DoubleBuffer buffer(tag.state->supply, tag.state->segment, tag.rules);
        return action(buffer);
    });
}

// Makes the counter cover a range, and puts it in the ring. The caller holds the reservation lock.
void publish_range(Tag& tag, SegmentOrder order, Range range, Micros now);

// For a caller who found the ring empty. Returns when it is worth looking again.
void refill(Tag& tag);

// For a caller who has its ID: sees to the next range, if that takes no waiting.
void prefetch(Tag& tag);

}  // namespace idgen
