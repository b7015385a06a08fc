#include "server/wait.h"

namespace idgen {

uint32 wait_event(WaitFor reason) {
    constexpr auto kReasons = static_cast<std::size_t>(WaitFor::kCount);
    static constexpr std::array<const char*, kReasons> kNames = {
        "IdgenStandby", "IdgenClock", "IdgenSource", "IdgenRegistry", "IdgenSlots"};
    static std::array<uint32, kReasons> events{};

    const auto index = static_cast<std::size_t>(reason);
    if (events[index] == 0) {
        events[index] = new_wait_event(kNames[index]);
    }
    return events[index];
}

void nap(WaitFor reason, Micros duration) {
    Assert(!holds_lwlock());
    if (duration < kMillisecond) {
        // A latch cannot time out this soon.
        pgstat_report_wait_start(wait_event(reason));
        pg_usleep(duration);
        pgstat_report_wait_end();
    } else {
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                        std::min(duration, kMinute) / kMillisecond, wait_event(reason));
        ResetLatch(MyLatch);
    }
    CHECK_FOR_INTERRUPTS();
}

}  // namespace idgen
