// Sleeping in a way that can be cancelled and obeys statement_timeout.
#pragma once

#include "core/micros.h"
#include "server/pg.h"

namespace idgen {

// What a process waits for. From 17 on, each is a named wait event.
enum class WaitFor { kStandby, kClock, kSource, kRegistry, kCount };

uint32 wait_event(WaitFor reason);

// Each LWLock holds off interrupts, and no code of ours holds them off for another reason.
inline bool holds_lwlock() {
    return InterruptHoldoffCount > 0;
}

// Sleeps for at most `duration`, and less if the latch is set. The caller holds no LWLock.
void nap(WaitFor reason, Micros duration);

}  // namespace idgen
