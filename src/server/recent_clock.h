// The wall clock, right to the millisecond, at less than half the cost for a caller in a tight
// loop.
//
// The processor's cycle counter shows whether this process read the clock within the last few
// microseconds. It is never turned into a time, so it needs no calibration, and if it jumps either
// way the clock is only read sooner.
#pragma once

#include "server/clock.h"

namespace idgen {

// How far a reading can be behind the true time, within its millisecond.
inline constexpr Micros kRecentClockLag = 20;

#ifdef __x86_64__
struct RecentReading {
    static constexpr std::uint64_t kCycles = 16384;  // within the lag, at 820 MHz or more

    std::uint64_t taken_at;
    std::uint64_t lasts;
    Micros time;
};

// Hidden, so that it is reached without the global offset table.
inline __attribute__((visibility("hidden"))) RecentReading recent_reading;

inline Micros recent_wall_clock() {
    RecentReading& recent = recent_reading;
    const std::uint64_t cycles = __builtin_ia32_rdtsc();
    if (cycles - recent.taken_at >= recent.lasts) {
        const Micros now = wall_clock();
        // A reading must not outlast its millisecond.
        const bool is_early = now % kMillisecond < kMillisecond - kRecentClockLag;
        recent = {cycles, now >= 0 && is_early ? RecentReading::kCycles : 0, now};
    }
    return recent.time;
}
#else
inline Micros recent_wall_clock() {
    return wall_clock();
}
#endif

}  // namespace idgen
