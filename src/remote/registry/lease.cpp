#include "remote/registry/lease.h"

#include "remote/registry/obstacle.h"
#include "remote/registry/settings.h"
#include "server/clock.h"

namespace idgen::registry {
namespace {

void raise_to(std::atomic<Micros>& highest, Micros time) {
    for (Micros seen = highest.load(); seen < time && !highest.compare_exchange_weak(seen, time);) {
    }
}

// A backend reads new settings only between statements. Until then it follows the worker.
bool has_our_settings(const Standing& standing) {
    return standing.settings == settings().fingerprint || ConfigReloadPending != 0;
}

// A clock that agreed with the peers and has stepped away needs no new verdict to be refused.
void refuse_step(Standing standing, ClockReading now) {
    std::optional<Micros>& expected = standing.verdict.expected;
    const Micros max_skew = settings().max_clock_skew;
    if (!standing.lease || !expected || std::abs(standing.judged.wall - *expected) > max_skew) {
        return;
    }
    *expected += now.monotonic - standing.judged.monotonic;
    if (std::abs(now.wall - *expected) > max_skew) {
        (void)shared().seat.summon(kWorker);
        standing.obstacle = Obstacle::kClockDisagrees;
        standing.judged = now;
        raise_error(explain(standing));
    }
}

}  // namespace

WorkerWait::WorkerWait() : began_(monotonic_clock()) {}

bool WorkerWait::pause() {
    const Micros now = monotonic_clock();
    const bool is_over = now - began_ >= caller_timeout();
    if (shared().seat.summon(kWorker)) {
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
        // The worker may be frozen, so its verdict counts only for the clock that it saw.
        const Standing standing = state.standing.load();
        const ClockReading now = read_clocks();
        const bool is_current = has_our_settings(standing) && standing.is_fresh(now.monotonic);
        if (is_current && !standing.judges(now)) {
            refuse_step(standing, now);
        } else if (is_current) {
            if (standing.lease && time < standing.lease->before) {
                return *standing.lease;
            }
            if (is_clock_refusal(standing.obstacle)) {
                raise_error(explain(standing));
            }
            if (standing.lease && !wait) {
                raise_to(state.wanted, time);
            } else if (standing.lease && state.wanted.load() < time) {
                // The clock has been judged anew, and `time` may have come from a wrong one.
                return *standing.lease;
            }
        }
        if (!wait) {
            wait.emplace();
        }
        if (!wait->pause()) {
            raise_error(is_current ? explain(standing) : explain(Obstacle::kNone));
        }
    }
}

bool use_time(std::int64_t number, Micros time) {
    Shared& state = shared();
    // In this order: see Member::leave().
    raise_to(state.used, time);
    const std::optional<NodeLease> lease = state.standing.load().lease;
    return lease && lease->number == number && lease->after < time && time < lease->before;
}

std::optional<std::int64_t> peek_number() {
    if (settings_problem() != nullptr) {
        return std::nullopt;
    }
    const Standing standing = shared().standing.load();
    return standing.lease && has_our_settings(standing) ? std::optional(standing.lease->number)
                                                        : std::nullopt;
}

}  // namespace idgen::registry
