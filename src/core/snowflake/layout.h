// Where the fields of a Snowflake ID lie, and what its time field counts.
#pragma once

#include "core/micros.h"
#include "core/supply/range.h"

namespace idgen {

// A number of a layout's ticks, or an instant as ticks since its epoch.
using Tick = std::int64_t;

// A run of bits in an ID. A field that the layout lacks has none.
struct Field {
    int bits = 0;
    int shift = 0;

    bool operator==(const Field&) const = default;

    [[nodiscard]] constexpr bool exists() const { return bits > 0; }
    [[nodiscard]] constexpr std::int64_t max() const { return kMaxId >> (63 - bits); }
    [[nodiscard]] constexpr Id mask() const { return put(max()); }
    [[nodiscard]] constexpr std::int64_t get(Id id) const { return (id >> shift) & max(); }
    [[nodiscard]] constexpr Id put(std::int64_t value) const { return value << shift; }
};

// The contents of one ID.
struct Parts {
    std::int64_t rollbacks = 0;
    Tick tick = 0;
    std::int64_t node = 0;
    std::int64_t sequence = 0;

    bool operator==(const Parts&) const = default;
};

// At most 63 bits: a preset's 64th is left out of its highest field, since it would be the sign.
struct Layout {
    Field rollbacks{};
    Field time{};
    Field datacenter{};  // the high part of the node number
    Field worker{};      // the low part, or all of it
    Field sequence{};
    bool names_worker = false;  // `worker` was given by that name, and not as `node`
    Micros tick = kMillisecond;
    Micros epoch = 0;

    bool operator==(const Layout&) const = default;

    [[nodiscard]] constexpr int node_bits() const { return datacenter.bits + worker.bits; }
    [[nodiscard]] constexpr std::int64_t max_node() const { return Field{node_bits()}.max(); }
    [[nodiscard]] constexpr Id max_id() const {
        return Field{rollbacks.bits + time.bits + node_bits() + sequence.bits}.max();
    }

    // Do IDs rise with time, as those of a generator must?
    [[nodiscard]] constexpr bool sorts_by_time() const {
        return time.shift == node_bits() + sequence.bits &&
               (!rollbacks.exists() || rollbacks.shift > time.shift);
    }

    // Every part must fit its field.
    [[nodiscard]] constexpr Id compose(Parts parts) const {
        return rollbacks.put(parts.rollbacks) | time.put(parts.tick) |
               datacenter.put(parts.node >> worker.bits) | worker.put(parts.node & worker.max()) |
               sequence.put(parts.sequence);
    }

    [[nodiscard]] constexpr Parts decode(Id id) const {
        return {rollbacks.get(id), time.get(id), datacenter.get(id) << worker.bits | worker.get(id),
                sequence.get(id)};
    }

    // The highest ID of a tick, on any node.
    [[nodiscard]] constexpr Id last_of(std::int64_t rollback_count, Tick at) const {
        return compose({rollback_count, at, max_node(), sequence.max()});
    }

    // The two conversions saturate, and their results may lie outside the time field.
    [[nodiscard]] constexpr Tick tick_at(Micros instant) const {
        Micros elapsed = 0;
        if (__builtin_sub_overflow(instant, epoch, &elapsed)) {
            elapsed = instant < 0 ? INT64_MIN : INT64_MAX;
        }
        return floor_div(elapsed, tick);
    }

    [[nodiscard]] constexpr Micros start_of(Tick at) const {
        Micros instant = 0;
        if (__builtin_mul_overflow(at, tick, &instant) ||
            __builtin_add_overflow(instant, epoch, &instant)) {
            return at < 0 ? INT64_MIN : INT64_MAX;
        }
        return instant;
    }

    // The first instant that the time field cannot hold.
    [[nodiscard]] constexpr Micros expiry() const {
        return time.max() == kMaxId ? INT64_MAX : start_of(time.max() + 1);
    }
};

}  // namespace idgen
