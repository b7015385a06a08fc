// The wall clock, read as cheaply as a given tolerance allows.
#pragma once

#include "server/recent_clock.h"

namespace idgen {

class CheapClock {
  public:
    // The cheapest clock that, at `now`, can show that the time is a tick or more before `end`.
    static CheapClock for_window(Micros now, Micros end, Micros tick) {
        const Micros deadline = end - tick;
        CheapClock clock;
        if (now - now % kSecond + kSecondsLag < deadline) {
            clock.lag_ = kSecondsLag;
        } else if (now + 2 * kCoarseLag < deadline) {  // or the lag would be most of the time left
            clock.lag_ = kCoarseLag;
        } else if (end % kMillisecond != 0) {
            clock.lag_ = kRecentClockLag;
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
        if (lag_ == kCoarseLag) {
            return read_clock(CLOCK_REALTIME_COARSE);
        }
#endif
        return recent_wall_clock();
    }

  private:
    static constexpr Micros kCoarseLag = 20 * kMillisecond;  // two ticks of the slowest kernel
    static constexpr Micros kSecondsLag = kSecond + kCoarseLag;

    Micros lag_ = 0;
};

}  // namespace idgen
