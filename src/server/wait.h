// Sleeping in a way that can be cancelled and obeys statement_timeout.
#pragma once

#include "core/micros.h"
#include "server/pg.h"

namespace idgen {

// What a process waits for. From 17 on, each is a named wait event.
enum class WaitFor { kStandby, kClock, kSource, kRegistry, kSlots, kCount };

uint32 wait_event(WaitFor reason);

// For assertions. The server does not export its count of LWLocks, but each one holds off
// interrupts. So does a process that is exiting, for which we cannot tell.
inline bool holds_lwlock() {
    return InterruptHoldoffCount > 0 && !proc_exit_inprogress;
}

// Sleeps for at most `duration`, and less if the latch is set. The caller holds no LWLock.
void nap(WaitFor reason, Micros duration);

// Naps that grow longer, for what mostly comes at once and wakes nobody.
class Backoff {
  public:
    void nap(WaitFor reason) {
        constexpr Micros kLongest = 10 * kMillisecond;
        idgen::nap(reason, pause_);
        pause_ = std::min(pause_ + pause_ / 2, kLongest);
    }

  private:
    Micros pause_ = 20;
};

}  // namespace idgen
