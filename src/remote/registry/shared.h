// What the registry's worker and the backends share.
//
// Only the worker talks to the registry. It publishes a LeaseStatus, which draws read without a
// lock.
//
// Every atomic here is sequentially consistent. Each side stores to one and then loads another, as
// in Member::leave(), and under any weaker order both could miss the other's store.
#pragma once

#include "core/registry/clock_check.h"
#include "core/registry/published.h"
#include "core/snowflake/rules.h"
#include "remote/worker.h"

namespace idgen::registry {

inline constexpr WorkerKind kWorker{"pg_idgen registry", "idgen_registry_main"};

// Why draws fail now, or soon will.
enum class Problem {
    kNone,
    kUnreachable,
    kUnsaved,  // the local record could not be written
    kNameInUse,
    kOutOfRange,
    kNoneFree,
    kNearlyAtOwnReport,
    kBehindOwnReport,
    kClockDisagrees,
};

struct LeaseStatus {
    std::int64_t settings = 0;        // the fingerprint of the worker's settings
    std::optional<Micros> made_at{};  // monotonic; nothing before the first round, or after leaving
    std::optional<NodeLease> lease{};  // only while the clock passes
    Problem problem = Problem::kNone;
    std::int64_t conflicting_number = 0;  // of kNameInUse and kOutOfRange

    ClockReading checked_at{};
    ClockResult clock_result{};
    std::optional<Micros> last_report{};

    // False if the worker has been silent for longer than its slowest round.
    [[nodiscard]] bool is_fresh(Micros monotonic) const {
        return made_at && monotonic - *made_at < kSessionTimeout + 2 * kReportInterval;
    }

    // False if the wall clock has stepped since it was checked.
    [[nodiscard]] bool covers_clock(ClockReading now) const {
        return std::abs(now.base() - checked_at.base()) <= clock_result.tolerance;
    }
};

using ErrorText = std::array<char, 896>;

// The worker's own state. It is in shared memory so that a replacement worker can continue from it.
struct Membership {
    std::int64_t identity = 0;  // a digest of the settings that the rest was acquired under
    Applicant applicant{};
    ClockCheck clock{};
    HorizonPlanner planner{};
    std::optional<NodeLease> lease{};  // `before` is the horizon
    std::optional<Micros> last_report{};
};

enum class Release { kDone, kUnknownName, kLive, kUnreachable };

struct ReleaseAnswer {
    Release outcome = Release::kUnreachable;
    std::int64_t version = 0;  // of a record that is live
    Micros session_timeout = 0;
};

// A backend raises `asked`, and waits for `answered` to reach it.
struct RequestCounter {
    std::atomic<std::uint64_t> asked{0};
    std::atomic<std::uint64_t> answered{0};

    [[nodiscard]] bool is_pending() const { return answered.load() < asked.load(); }

    void answer(std::uint64_t ticket) {
        Assert(answered.load() < ticket && ticket <= asked.load());
        answered.store(ticket);
    }
};

struct Shared {
    Shared();

    WorkerControl worker;
    std::atomic<std::int64_t> applied{0};  // the fingerprint of the worker's settings
    Published<LeaseStatus> lease_status;
    Published<ErrorText> last_error;  // the store's last error

    std::atomic<Micros> used{0};    // the highest time in an ID
    std::atomic<Micros> wanted{0};  // the highest time that a draw has waited for

    // A listing serves all who asked before it was read.
    RequestCounter listing;
    LWLock listing_lock{};                    // guards the next two; never held with another LWLock
    dsa_pointer entries = InvalidDsaPointer;  // none if the registry was unreachable
    std::size_t entry_count = 0;

    // One backend at a time uses these, under a heavyweight lock.
    RequestCounter release;
    Published<NodeName> release_name;
    Published<ReleaseAnswer> release_answer;

    Membership membership;  // only the worker uses this
};

Shared& shared();

ClockReading read_clocks();

}  // namespace idgen::registry
