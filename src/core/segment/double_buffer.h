// Leaf's double buffer: drawing from one range while the next is reserved.
#pragma once

#include "core/micros.h"
#include "core/supply/supply.h"

namespace idgen {

struct SegmentRules {
    static constexpr std::int64_t kUsualMaxStep = 1000000;

    Residue residue;
    std::uint64_t source = 0;  // a hash of where ranges come from; 0 for the local counter
    Id start = 1;
    Id max_value = kMaxId;
    std::int64_t step = 1;
    std::int64_t max_step = 1;
    double prefetch_at = 0;
    std::int64_t cache = 1;
};

// A tag's shared state, beside its Supply and under the same lock.
struct SegmentState {
    // The rules under which the ranges in the ring were reserved.
    Residue residue;
    std::uint64_t source = 0;

    std::int64_t step = 0;  // of the last range asked for
    Micros refilled_at = 0;
    std::int64_t refills = 0;
    std::int64_t stalls = 0;
    Id stalled_on = kNoId;  // the first ID of the last range counted as a stall
};

// The part of a range from which one connection may draw with no lock. A connection opens it only
// after drawing from that range and seeing it durable, so the cursor is never below the range.
struct SegmentWindow {
    Id limit = kNoId;
    std::int64_t delta = 1;

    // The fast path. Returns kNoId when the cursor has left the window.
    Id take(RisingId& cursor) const {
        for (Id last = cursor.load(); last < limit;) {
            if (cursor.try_move(last, last + delta)) [[likely]] {
                return last + delta;
            }
        }
        return kNoId;
    }
};

struct SegmentClaim {
    enum Status { kClaimed, kEmpty, kExhausted };

    Status status;
    Range ids{};  // the caller's own, once `lsn` is durable
    Lsn lsn = 0;
    SegmentWindow window{};
    bool is_first = false;    // `ids` are the first drawn from their range
    bool wants_next = false;  // it is time to reserve the next range
};

// What to ask of the counter or a source: `count` IDs, all above `above`.
struct SegmentOrder {
    std::int64_t count;
    Id above;
};

// A view of one tag's shared state. The caller holds its lock for the life of the view.
class DoubleBuffer {
  public:
    // Ranges last about this long once the step has adapted: between one and two times it.
    static constexpr Micros kRangeLifetime = 15 * kMinute;

    // Discards ranges that were reserved under another residue or source.
    DoubleBuffer(Supply& supply, SegmentState& state, const SegmentRules& rules);

    // Takes up to `rules.cache` IDs from the current range.
    SegmentClaim claim();

    // The next range to reserve, or nothing if it is not time for one.
    [[nodiscard]] std::optional<SegmentOrder> order(Micros now) const;

    // Adds a range that the counter now covers. It lies above every earlier one.
    void publish(SegmentOrder order, Slot slot, Micros now);

    // Counts, once per range, that a caller had to wait for it.
    void note_stall(Id first_of_range);

    // Takes up to `count` IDs above `above` and all handed out so far, whether or not they are in
    // the ring. The caller must make the counter cover them.
    std::optional<Range> take_range(std::int64_t count, Id above);

  private:
    [[nodiscard]] Id prefetch_point(const Range& range) const;
    [[nodiscard]] bool has_room_above(Id id) const;
    [[nodiscard]] std::int64_t next_step(Micros now) const;

    Supply& supply_;
    SegmentState& state_;
    const SegmentRules& rules_;
};

// Makes every later draw come above `past`. The caller must make the counter cover it.
void skip_past(Supply& supply, Id past);

}  // namespace idgen
