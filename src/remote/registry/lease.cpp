#include "remote/registry/lease.h"

#include "remote/registry/problem.h"
#include "remote/registry/settings.h"
#include "server/clock.h"

namespace idgen::registry {
namespace {

void raise_to(std::atomic<Micros>& highest, Micros time) {
    for (Micros seen = highest.load(); seen < time && !highest.compare_exchange_weak(seen, time);) {
    }
}

// A backend reads new settings only between statements. Until then it follows the worker.
bool has_our_settings(const LeaseStatus& lease_status) {
    return lease_status.settings == settings().fingerprint || ConfigReloadPending != 0;
}

// If the clock agreed with the peers at the last check and has since stepped too far, refuse at
// once, without waiting for the worker's next check.
void refuse_step(LeaseStatus lease_status, ClockReading now) {
    std::optional<Micros>& expected = lease_status.clock_result.expected;
    const Micros max_skew = settings().max_clock_skew;
    if (!lease_status.lease || !expected ||
        std::abs(lease_status.checked_at.wall - *expected) > max_skew) {
        return;
    }
    *expected += now.monotonic - lease_status.checked_at.monotonic;
    if (std::abs(now.wall - *expected) > max_skew) {
        (void)shared().worker.start_or_wake(kWorker);
        lease_status.problem = Problem::kClockDisagrees;
        lease_status.checked_at = now;
        raise_error(explain(lease_status));
    }
}

}  // namespace

WorkerWait::WorkerWait() : began_(monotonic_clock()) {}

bool WorkerWait::pause() {
    Assert(!holds_lwlock());
    const Micros now = monotonic_clock();
    const bool is_over = now - began_ >= caller_timeout();
    if (shared().worker.start_or_wake(kWorker)) {
        no_slot_since_.reset();
    } else {
        // The slot of a worker that has just left takes a moment to come free.
        no_slot_since_ = no_slot_since_.value_or(now);
        if (is_over || now - *no_slot_since_ > kSecond) {
            report_no_worker_slot(kWorker);
        }
    }
    if (!is_over) {
        nap(WaitFor::kRegistry, std::clamp((now - began_) / 4, kMillisecond, 50 * kMillisecond));
    }
    return !is_over;
}

NodeLease await_lease(Micros time) {
    Assert(!holds_lwlock());
    (void)settings();
    if (RecoveryInProgress()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("a standby has no node number"),
                errdetail("It joins the node registry once it has been promoted."));
    }
    if (time >= kLatestTime) {
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("a node registry cannot cover times after the year 9999"));
    }
    Shared& state = shared();
    std::optional<WorkerWait> wait;
    for (;;) {
        // The worker may be frozen, so its check counts only if the clock has not stepped since.
        const LeaseStatus lease_status = state.lease_status.load();
        const ClockReading now = read_clocks();
        const bool is_current =
            has_our_settings(lease_status) && lease_status.is_fresh(now.monotonic);
        if (is_current && !lease_status.covers_clock(now)) {
            refuse_step(lease_status, now);
        } else if (is_current) {
            if (lease_status.lease && time < lease_status.lease->before) {
                return *lease_status.lease;
            }
            if (is_clock_refusal(lease_status.problem)) {
                raise_error(explain(lease_status));
            }
            if (lease_status.lease && !wait) {
                raise_to(state.wanted, time);
            } else if (lease_status.lease && state.wanted.load() < time) {
                // The worker has checked the clock again, and `time` may be from before a step.
                return *lease_status.lease;
            }
        }
        if (!wait) {
            wait.emplace();
        }
        if (!wait->pause()) {
            raise_error(is_current ? explain(lease_status) : explain(Problem::kNone));
        }
    }
}

bool use_time(std::int64_t number, Micros time) {
    Shared& state = shared();
    // In this order: see Member::leave().
    raise_to(state.used, time);
    const std::optional<NodeLease> lease = state.lease_status.load().lease;
    return lease && lease->number == number && lease->after < time && time < lease->before;
}

std::optional<std::int64_t> peek_number() {
    if (settings_problem() != nullptr) {
        return std::nullopt;
    }
    const LeaseStatus lease_status = shared().lease_status.load();
    return lease_status.lease && has_our_settings(lease_status)
               ? std::optional(lease_status.lease->number)
               : std::nullopt;
}

}  // namespace idgen::registry
