#include "core/segment/double_buffer.h"

#include <cmath>

namespace idgen {

DoubleBuffer::DoubleBuffer(Supply& supply, SegmentState& state, const SegmentRules& rules)
    : supply_(supply), state_(state), rules_(rules) {
    if (state_.residue != rules_.residue || state_.source != rules_.source) {
        supply_.discard();
        state_.residue = rules_.residue;
        state_.source = rules_.source;
        state_.step = 0;
    }
    if (supply_.cursor.load() < rules_.start - 1) {
        skip_past(supply_, rules_.start - 1);
    }
    supply_.ring.drop_through(supply_.cursor.load());
}

SegmentClaim DoubleBuffer::claim() {
    Ring& ring = supply_.ring;
    // Other connections go on drawing through their windows while we hold the lock.
    for (Id last = supply_.cursor.load();;) {
        ring.drop_through(last);
        if (ring.empty()) {
            return {has_room_above(supply_.high_water()) ? SegmentClaim::kEmpty
                                                         : SegmentClaim::kExhausted};
        }
        const Slot& slot = ring.front();
        Range rest = slot.range.above(last);
        if (rest.first > rules_.max_value) {
            return {SegmentClaim::kExhausted};
        }
        rest.last = rest.at_or_below(rules_.max_value);
        const Range ids = rest.head(rules_.cache);
        if (!supply_.cursor.try_move(last, ids.last)) {
            continue;
        }

        SegmentClaim claim{SegmentClaim::kClaimed, ids, slot.lsn, {rest.last, rest.delta}};
        claim.is_first = last < slot.range.first;
        if (!ring.full() && has_room_above(slot.range.last)) {
            // Close the window where somebody has to come back for the next range: at the prefetch
            // point and, while the range has not arrived, now and then.
            const Id point = prefetch_point(slot.range);
            claim.wants_next = ids.last >= point;
            claim.window.limit = claim.wants_next ? rest.head(slot.range.count() / 16 + 1).last
                                                  : std::min(rest.last, point - rest.delta);
        }
        return claim;
    }
}

std::optional<SegmentOrder> DoubleBuffer::order(Micros now) const {
    const Ring& ring = supply_.ring;
    const Id above = supply_.high_water();
    if (ring.full() || !has_room_above(above) ||
        (!ring.empty() && supply_.cursor.load() < prefetch_point(ring.front().range))) {
        return std::nullopt;
    }
    return SegmentOrder{next_step(now), above};
}

void DoubleBuffer::publish(SegmentOrder order, Slot slot, Micros now) {
    if (state_.refills == 0) {
        state_.stalled_on = slot.range.last;  // nobody could have prefetched the first range
    } else if (supply_.ring.empty()) {
        note_stall(slot.range.first);
    }
    IDGEN_ASSERT(slot.range.last <= supply_.reserved);
    supply_.ring.push(slot);
    state_.step = order.count;
    state_.refilled_at = now;
    ++state_.refills;
}

void DoubleBuffer::note_stall(Id first_of_range) {
    if (first_of_range > state_.stalled_on) {
        state_.stalled_on = first_of_range;
        ++state_.stalls;
    }
}

std::optional<Range> DoubleBuffer::take_range(std::int64_t count, Id above) {
    for (Id last = supply_.cursor.load();;) {
        const auto range =
            cut_range(std::max(last, above), count, rules_.residue, rules_.max_value);
        if (!range) {
            return range;
        }
        if (supply_.cursor.try_move(last, range->last)) {
            supply_.counted += static_cast<std::uint64_t>(std::max(last, above)) -
                               static_cast<std::uint64_t>(last);
            return range;
        }
    }
}

// The ID whose draw uses up `prefetch_at` of the range.
Id DoubleBuffer::prefetch_point(const Range& range) const {
    constexpr double kSlack = 1e-9;  // or 0.07 of 100 would be 8
    const double used = std::ceil(rules_.prefetch_at * static_cast<double>(range.count()) - kSlack);
    if (used >= static_cast<double>(range.count())) {
        return range.last;
    }
    return range.head(std::max<std::int64_t>(static_cast<std::int64_t>(used), 1)).last;
}

bool DoubleBuffer::has_room_above(Id id) const {
    return cut_range(id, 1, rules_.residue, rules_.max_value).has_value();
}

std::int64_t DoubleBuffer::next_step(Micros now) const {
    std::int64_t step = state_.step;
    // The second range is reserved early in the first, which says nothing of the load.
    if (state_.refills >= 2) {
        const Micros lifetime = now - state_.refilled_at;
        if (lifetime < kRangeLifetime) {
            step = step > kMaxId / 2 ? kMaxId : step * 2;
        }
        for (Micros left = lifetime; left >= 2 * kRangeLifetime; left /= 2) {
            step /= 2;
        }
    }
    return std::clamp(step, rules_.step, rules_.max_step);
}

void skip_past(Supply& supply, Id past) {
    supply.floor.raise(past);
    // Within a range the cursor has to rest on a member, since windows only add `delta` to it.
    for (const Slot& slot : supply.ring) {
        if (slot.range.first <= past && past < slot.range.last) {
            past = slot.range.at_or_below(past);
        }
    }
    supply.pass_over(past);
}

}  // namespace idgen
