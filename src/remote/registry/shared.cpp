#include "remote/registry/shared.h"

#include "server/shared_memory.h"
#include "server/steady_clock.h"

namespace idgen::registry {

Shared::Shared() {
    initialize_lock(&listing_lock);
}

Shared& shared() {
    static Shared* attached = nullptr;
    if (attached == nullptr) {
        attached = &shared_singleton<Shared>(Singleton::kRegistry);
    }
    return *attached;
}

// Reads again if the process was descheduled between the two clocks, which would look like a step
// of the wall clock.
ClockReading read_clocks() {
    for (;;) {
        const Micros before = monotonic_clock();
        const ClockReading reading{steady_clock(), monotonic_clock()};
        if (reading.monotonic - before < kSmallestStep / 10) {
            return reading;
        }
    }
}

}  // namespace idgen::registry
