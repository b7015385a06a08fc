// The wall clock, read as cheaply as a given tolerance allows.
#pragma once

#include "server/clock.h"

namespace idgen {

class CheapClock {
  public:
    // With room to spare, so that most of the tolerance is not spent on the lag.
    static CheapClock lagging_less_than(Micros tolerance) {
        CheapClock clock;
        if (tolerance > kSecond + kSecond / 2) {
            clock.lag_ = kSecondsLag;
        } else if (tolerance > 2 * kCoarseLag) {
            clock.lag_ = kCoarseLag;
        }
        return clock;
    }

    // How far a reading can be behind the true time.
    [[nodiscard]] Micros lag() const { return lag_; }

    [[nodiscard]] Micros read() const {
        if (likely(lag_ == kSecondsLag)) {
            return time(nullptr) * kSecond;
        }
#ifdef CLOCK_REALTIME_COARSE
        return read_clock(lag_ == kCoarseLag ? CLOCK_REALTIME_COARSE : CLOCK_REALTIME);
#else
        return wall_clock();
#endif
    }

  private:
    static constexpr Micros kCoarseLag = 20 * kMillisecond;  // two ticks of the slowest kernel
    static constexpr Micros kSecondsLag = kSecond + kCoarseLag;

    Micros lag_ = 0;
};

}  // namespace idgen
