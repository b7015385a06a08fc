// An ordinal is the 64 bits that put a time-based ID in order: a time, and below it a counter for
// the IDs that share that time. The rest of the ID is random, and cannot undo the order.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "core/micros.h"

namespace idgen {

using Ordinal = std::uint64_t;

// Never given out. GCC would pass a std::optional through the stack, and stall on every draw.
inline constexpr Ordinal kNoOrdinal = 0;

// The instants that a format can hold, both ends included.
struct TimeRange {
    Micros first;
    Micros last;

    [[nodiscard]] constexpr bool contains(Micros instant) const {
        return instant >= first && instant <= last;
    }
};

// UUID version 7 and ULID: 48 bits of milliseconds since 1970, and 16 of counter.
struct UnixTime {
    static constexpr unsigned kCounterBits = 16;
    static constexpr Ordinal kCounterMask = (Ordinal{1} << kCounterBits) - 1;
    // Each microsecond has 65 values of the counter, which leaves some spare in each millisecond.
    static constexpr Ordinal kPerMicrosecond = (kCounterMask + 1) / kMillisecond;
    static constexpr Ordinal kSpare = (kCounterMask + 1) % kMillisecond;
    static constexpr TimeRange kRange{0, (Micros{1} << 48U) * kMillisecond - 1};

    // The counter starts at the fraction of the millisecond (RFC 9562, section 6.2, method 3), so
    // the IDs of different servers interleave within it too.
    static constexpr Ordinal ordinal(Micros instant) {
        const auto micros = static_cast<std::uint64_t>(instant);
        return micros * kPerMicrosecond + micros / kMillisecond * kSpare;
    }

    // The start of the ordinal's millisecond.
    static constexpr Micros instant(Ordinal ordinal) {
        return static_cast<Micros>(ordinal >> kCounterBits) * kMillisecond;
    }
};

// UUID versions 1 and 6: 60 bits of 100-nanosecond ticks since 1582-10-15, and 4 of counter, which
// go in the clock sequence. Without them, ten million IDs a second would outrun the clock.
struct GregorianTime {
    static constexpr unsigned kCounterBits = 4;
    static constexpr Ordinal kCounterMask = (Ordinal{1} << kCounterBits) - 1;
    static constexpr Ordinal kPerMicrosecond = Ordinal{10} << kCounterBits;
    static constexpr Micros kEpoch = -141427 * kDay;
    static constexpr TimeRange kRange{kEpoch, kEpoch + Micros{UINT64_MAX / kPerMicrosecond}};

    static constexpr Ordinal ordinal(Micros instant) {
        return static_cast<Ordinal>(instant - kEpoch) * kPerMicrosecond;
    }

    // Dividing before the epoch is added rounds down on both sides of 1970.
    static constexpr Micros instant(Ordinal ordinal) {
        return static_cast<Micros>(ordinal / kPerMicrosecond) + kEpoch;
    }
};

// The last ordinal given out, which all processes share. It has a cache line to itself.
template <typename Time>
class alignas(64) OrdinalClock {
  public:
    // An ordinal above all earlier ones: that of `now` plus `spread` if the clock has moved on, and
    // otherwise one more than the last. A full counter carries into the time, so nobody waits.
    // kNoOrdinal, and nothing changes, if the format has no such ordinal.
    Ordinal next(Micros now, Ordinal spread = 0) {
        // Relaxed is enough, on ARM too: the word publishes no other memory. All exchanges on one
        // word fall in a single order that agrees with happens-before, and each raises the word.
        Ordinal last = last_.load(std::memory_order_relaxed);
        if (!Time::kRange.contains(now)) [[unlikely]] {
            // A step back to before the epoch is a step like any other, given an ordinal to go on
            // from. A clock that is too late must not use up the ordinals for good.
            if (now > Time::kRange.last || last == kNoOrdinal) {
                return kNoOrdinal;
            }
            now = Time::kRange.first;
        }
        const Ordinal lowest = Time::ordinal(now) | (spread & Time::kCounterMask);
        while (last != UINT64_MAX) {
            const Ordinal ordinal = std::max(last + 1, lowest);
            if (last_.compare_exchange_weak(last, ordinal, std::memory_order_relaxed)) [[likely]] {
                return ordinal;
            }
        }
        return kNoOrdinal;
    }

  private:
    std::atomic<Ordinal> last_{kNoOrdinal};
};

}  // namespace idgen
