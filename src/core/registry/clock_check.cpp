#include "core/registry/clock_check.h"

#include <algorithm>
#include <cstdlib>

namespace idgen::registry {
namespace {

// Estimates a peer's clock as its last report plus the age of that report. A peer that has stopped
// reporting is ignored, since it may have found its own clock wrong.
std::optional<Micros> time_of(const Entry& entry, const Peers& peers) {
    const Micros age = peers.registry_now - entry.written_at;
    if (!entry.is_live || entry.record.assignment == Assignment::kUnknown ||
        entry.record.place == peers.own_place || std::abs(age) > kSessionTimeout) {
        return std::nullopt;
    }
    return entry.record.last_report + age;
}

// With an even count, this takes the middle value nearer to `own`. With their mean, one very wrong
// clock could stop all the other servers.
Micros median(std::span<Micros> times, Micros own) {
    std::sort(times.begin(), times.end());
    const Micros low = times[(times.size() - 1) / 2];
    const Micros high = times[times.size() / 2];
    return std::abs(own - low) <= std::abs(own - high) ? low : high;
}

ClockResult pass(std::optional<Micros> expected, Micros slack) {
    return {ClockResult::kPass, expected, std::max(slack, kSmallestStep)};
}

}  // namespace

ClockResult ClockCheck::check(ClockReading now, Micros max_skew, std::optional<Micros> last_report,
                              const Peers* peers) {
    if (base_ && std::abs(now.base() - *base_) > kSmallestStep) {
        steady_since_.reset();
    }
    base_ = now.base();
    if (!has_passed_ && last_report && now.wall < *last_report) {
        const bool is_near = *last_report - now.wall <= max_skew;
        return {is_near ? ClockResult::kNearlyAtOwnReport : ClockResult::kBehindOwnReport,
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
    const ClockResult result =
        count > 0 ? check_against_peers(now, max_skew, *peers, peers->scratch.first(count))
                  : check_without_peers(now, max_skew, peers != nullptr);
    if (result.kind != ClockResult::kPass) {
        steady_since_.reset();
        return result;
    }
    has_passed_ = true;
    if (peers != nullptr && !steady_since_) {
        steady_since_ = std::clamp<Micros>(peers->registry_now, 0, kLatestTime);
    }
    return result;
}

ClockResult ClockCheck::check_against_peers(ClockReading now, Micros max_skew, const Peers& peers,
                                            std::span<Micros> times) {
    alone_since_.reset();
    const Micros expected = median(times, now.wall);
    const Micros skew = now.wall - expected;
    const Micros limit = max_skew + peers.uncertainty;
    if (std::abs(skew) <= limit || wins_tie(now, limit, peers)) {
        disagrees_since_.reset();
    } else {
        // A step of the registry's own clock makes every peer look wrong until it reports again.
        // So a clock that has not stepped, and can only have drifted, is given that long.
        disagrees_since_ = disagrees_since_.value_or(now.monotonic);
        if (!steady_since_ || now.monotonic - *disagrees_since_ > 2 * kReportInterval) {
            agreed_base_ = now.base() - skew;
            return {ClockResult::kDisagrees, expected};
        }
    }
    const Micros believed_skew = std::abs(skew) <= max_skew ? skew : 0;
    agreed_base_ = now.base() - believed_skew;
    return pass(expected, max_skew - std::abs(believed_skew));
}

// When the servers are split evenly, the side with the clock that has been steady longest wins.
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

// While no peer is visible, we extrapolate the peers' last time with the monotonic clock. If the
// registry is up and shows no peer for a whole session timeout, we forget that time: the peers are
// gone, and their clocks may have been the wrong ones.
ClockResult ClockCheck::check_without_peers(ClockReading now, Micros max_skew, bool is_online) {
    disagrees_since_.reset();
    alone_since_ = is_online ? std::optional(alone_since_.value_or(now.monotonic)) : std::nullopt;
    if (alone_since_ && now.monotonic - *alone_since_ > kSessionTimeout) {
        agreed_base_.reset();
    }
    if (!agreed_base_) {
        return pass(std::nullopt, max_skew);
    }
    const Micros expected = now.monotonic + *agreed_base_;
    const Micros slack = max_skew - std::abs(now.wall - expected);
    return slack >= 0 ? pass(expected, slack) : ClockResult{ClockResult::kDisagrees, expected};
}

}  // namespace idgen::registry
