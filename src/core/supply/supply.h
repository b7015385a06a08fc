// What every generator keeps in shared memory: the last ID handed out, and a ring of reserved
// ranges to go on with.
//
// Two rules give uniqueness, whatever else goes wrong:
//
//  1. An ID belongs to the caller who moved the cursor over it, and the cursor only rises.
//  2. That caller returns it only once a counter value at or above it is durable. After a restart
//     the cursor begins at the counter.
//
// The cursor and the floor are atomic and are used with no lock. The caller holds the generator's
// state lock for everything else here.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <utility>

#include "core/supply/range.h"

namespace idgen {

// A position in the write-ahead log.
using Lsn = std::uint64_t;

// An ID that can only rise.
//
// Every draw is relaxed, on any processor. All that matters is the order of writes to this one
// word, on which all processors agree. It publishes no other memory: each caller learns that a
// range is durable for itself, under the state lock.
class RisingId {
  public:
    [[nodiscard]] Id load() const { return value_.load(std::memory_order_relaxed); }

    // Moves from `seen` up to `next`. On failure, `seen` becomes the present value.
    bool try_move(Id& seen, Id next) {
        IDGEN_ASSERT(next > seen);
        return value_.compare_exchange_weak(seen, next, std::memory_order_relaxed);
    }

    // Returns how far it had to move.
    std::uint64_t raise(Id at_least) {
        for (Id seen = load(); seen < at_least;) {
            if (try_move(seen, at_least)) {
                return static_cast<std::uint64_t>(at_least) - static_cast<std::uint64_t>(seen);
            }
        }
        return 0;
    }

  private:
    std::atomic<Id> value_{kNoId};
};

// A range, and the position of the log record that reserved it.
struct Slot {
    Range range;
    Lsn lsn;
};

// The range in use and the one after it.
class Ring {
  public:
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] bool full() const { return size_ == slots_.size(); }
    [[nodiscard]] const Slot& front() const { return slots_[0]; }
    [[nodiscard]] const Slot& back() const { return slots_[size_ - 1]; }
    [[nodiscard]] const Slot* begin() const { return slots_.data(); }
    [[nodiscard]] const Slot* end() const { return slots_.data() + size_; }

    // In a full ring, the new slot takes the place of the last.
    void push(Slot slot) {
        size_ += full() ? 0 : 1;
        slots_[size_ - 1] = slot;
    }

    // Drops the ranges with nothing above `id`.
    void drop_through(Id id) {
        while (!empty() && front().range.last <= id) {
            slots_[0] = slots_[1];
            --size_;
        }
    }

    void set_positions(Lsn lsn) {
        for (Slot& slot : slots_) {
            slot.lsn = lsn;
        }
    }

  private:
    std::array<Slot, 2> slots_{};
    std::size_t size_ = 0;
};

struct Supply {
    // The last ID handed out. Every draw writes it, so it has a cache line to itself, at any
    // alignment.
    std::array<std::byte, 56> before_cursor{};
    RisingId cursor;
    std::array<std::byte, 56> after_cursor{};

    // IDs that a connection took ahead of need are void at or below this.
    RisingId floor;

    Ring ring;
    Id reserved = INT64_MIN;  // the counter's value, as far as this server has seen it
    Lsn reserved_lsn = 0;
    std::uint64_t resumptions = 0;

    // Where the cursor would be if nothing had been drawn since take_drawn().
    std::uint64_t counted = static_cast<std::uint64_t>(kNoId);

    // Moves the cursor over IDs that nobody gets. Returns whether it had to.
    bool pass_over(Id last) {
        const std::uint64_t distance = cursor.raise(last);
        counted += distance;
        return distance > 0;
    }

    // How far draws have moved the cursor since the last call.
    std::int64_t take_drawn() {
        const auto present = static_cast<std::uint64_t>(cursor.load());
        return std::max<std::int64_t>(
            static_cast<std::int64_t>(present - std::exchange(counted, present)), 0);
    }

    [[nodiscard]] Id high_water() const { return std::max(reserved, cursor.load()); }

    // Gives up what is left in the ring.
    void discard() {
        pass_over(reserved);
        ring.drop_through(kMaxId);
    }

    // The counter was set to `value` by a log record that ends at `lsn`.
    void note_counter(Id value, Lsn lsn) {
        IDGEN_ASSERT(value >= reserved);
        reserved = value;
        reserved_lsn = lsn;
    }

    // Goes on above a counter that was not moved through this Supply: after a restart, a promotion
    // or a restore. Any ID up to it may have been handed out.
    void resume_at(Id value, Lsn lsn) {
        note_counter(value, lsn);
        discard();
        floor.raise(value);
        ++resumptions;
    }
};

}  // namespace idgen
