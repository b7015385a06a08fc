// Telling a forward jump of the wall clock from the passing of time.
#pragma once

#include <atomic>
#include <cstdlib>

#include "core/micros.h"

namespace idgen {

// Judges the wall clock by its base: its reading, less the time since the machine booted. Only a
// step changes the base. Any number of processes may call this at once.
class JumpGuard {
  public:
    explicit JumpGuard(Micros base) : highest_(base), last_(base) {}

    // How far `base` is above the one to go on from; 0 if it is accepted, as any is with a
    // `max_jump` of 0.
    Micros jump_of(Micros base, Micros max_jump) {
        // Against the highest, so that undoing a step back is no jump.
        if (max_jump > 0 && base - highest_.load() > max_jump) {
            return base - last_.load();
        }
        accept(base);
        return 0;
    }

    void accept(Micros base) {
        for (Micros seen = highest_.load();
             seen < base && !highest_.compare_exchange_weak(seen, base);) {
        }
        if (std::abs(base - last_.load()) > kNoise) {
            last_.store(base);
        }
    }

  private:
    // The two clocks are not read at one instant. Ignoring that keeps most calls from writing.
    static constexpr Micros kNoise = 100;

    std::atomic<Micros> highest_;
    std::atomic<Micros> last_;
};

}  // namespace idgen
