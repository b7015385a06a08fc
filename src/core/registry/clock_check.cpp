#include "core/registry/clock_check.h"

#include <algorithm>
#include <cstdlib>

namespace idgen::registry {
namespace {

// A peer's clock: its report, aged by the registry's. One that has stopped reporting has no say,
// since it may have found its own clock wrong.
std::optional<Micros> time_of(const Entry& entry, const Peers& peers) {
    const Micros age = peers.registry_now - entry.written_at;
    if (!entry.is_live || entry.record.assignment == Assignment::kUnknown ||
        entry.record.place == peers.own_place || std::abs(age) > kSessionTimeout) {
        return std::nullopt;
    }
    return entry.record.last_report + age;
}

// Of two middle values, the one nearer to `own`: their mean would let one wild clock stop the rest.
Micros median(std::span<Micros> times, Micros own) {
    std::sort(times.begin(), times.end());
    const Micros low = times[(times.size() - 1) / 2];
    const Micros high = times[times.size() / 2];
    return std::abs(own - low) <= std::abs(own - high) ? low : high;
}

ClockVerdict pass(std::optional<Micros> expected, Micros slack) {
    return {ClockVerdict::kPass, expected, std::max(slack, kSmallestStep)};
}

}  // namespace

ClockVerdict ClockCheck::judge(ClockReading now, Micros max_skew, std::optional<Micros> last_report,
                               const Peers* peers) {
    if (base_ && std::abs(now.base() - *base_) > kSmallestStep) {
        steady_since_.reset();
    }
    base_ = now.base();
    if (!has_passed_ && last_report && now.wall < *last_report) {
        const bool is_near = *last_report - now.wall <= max_skew;
        return {is_near ? ClockVerdict::kNearlyAtOwnReport : ClockVerdict::kBehindOwnReport,
                last_report};
    }

    std::size_t count = 0;
    if (peers != nullptr) {
        for (const Entry& entry : peers->entries) {
            if (const std::optional<Micros> time = time_of(entry, *peers)) {
                peers->scratch[count++] = *time;
            }
        }
    }
    const ClockVerdict verdict =
        count > 0 ? judge_by_peers(now, max_skew, *peers, peers->scratch.first(count))
                  : judge_by_memory(now, max_skew, peers != nullptr);
    if (verdict.kind != ClockVerdict::kPass) {
        steady_since_.reset();
        return verdict;
    }
    has_passed_ = true;
    if (peers != nullptr && !steady_since_) {
        steady_since_ = std::clamp<Micros>(peers->registry_now, 0, kLatestTime);
    }
    return verdict;
}

ClockVerdict ClockCheck::judge_by_peers(ClockReading now, Micros max_skew, const Peers& peers,
                                        std::span<Micros> times) {
    alone_since_.reset();
    const Micros expected = median(times, now.wall);
    const Micros skew = now.wall - expected;
    const Micros limit = max_skew + peers.uncertainty;
    if (std::abs(skew) <= limit || wins_tie(now, limit, peers)) {
        doubted_since_.reset();
    } else {
        // A step of the registry's own clock makes every peer look wrong until it reports again.
        // So a clock that has not stepped, and can only have drifted, is given that long.
        doubted_since_ = doubted_since_.value_or(now.monotonic);
        if (!steady_since_ || now.monotonic - *doubted_since_ > 2 * kReportInterval) {
            right_base_ = now.base() - skew;
            return {ClockVerdict::kDisagrees, expected};
        }
    }
    const Micros believed_skew = std::abs(skew) <= max_skew ? skew : 0;
    right_base_ = now.base() - believed_skew;
    return pass(expected, max_skew - std::abs(believed_skew));
}

// When the servers are split evenly, those stop whose clocks have been steady for less long.
bool ClockCheck::wins_tie(ClockReading now, Micros limit, const Peers& peers) const {
    if (!steady_since_) {
        return false;
    }
    using Seniority = std::pair<Micros, std::int64_t>;
    Seniority ours{*steady_since_, peers.own_number};
    Seniority theirs{INT64_MAX, 0};
    int majority = 1;
    for (const Entry& entry : peers.entries) {
        if (const std::optional<Micros> time = time_of(entry, peers)) {
            const bool agrees = std::abs(now.wall - *time) <= limit;
            majority += agrees ? 1 : -1;
            Seniority& side = agrees ? ours : theirs;
            side = std::min(side, {entry.record.steady_since, entry.number});
        }
    }
    return majority == 0 && ours < theirs;
}

// The monotonic clock carries the peers' time through an outage. Once the registry has shown no
// peer for as long as they take to reconnect, they are gone, and may have been the wrong ones.
ClockVerdict ClockCheck::judge_by_memory(ClockReading now, Micros max_skew, bool is_online) {
    doubted_since_.reset();
    alone_since_ = is_online ? std::optional(alone_since_.value_or(now.monotonic)) : std::nullopt;
    if (alone_since_ && now.monotonic - *alone_since_ > kSessionTimeout) {
        right_base_.reset();
    }
    if (!right_base_) {
        return pass(std::nullopt, max_skew);
    }
    const Micros expected = now.monotonic + *right_base_;
    const Micros slack = max_skew - std::abs(now.wall - expected);
    return slack >= 0 ? pass(expected, slack) : ClockVerdict{ClockVerdict::kDisagrees, expected};
}

}  // namespace idgen::registry
