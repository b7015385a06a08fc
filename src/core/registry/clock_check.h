// Judging this server's clock by its own last report and by its peers.
#pragma once

#include "core/registry/choice.h"

namespace idgen::registry {

struct ClockReading {
    Micros wall = 0;
    Micros monotonic = 0;

    // Slewing moves both clocks, so this changes only when the wall clock is stepped.
    [[nodiscard]] Micros base() const { return wall - monotonic; }
};

// A smaller change of the base is taken for the delay between reading the two clocks.
inline constexpr Micros kSmallestStep = 250 * kMillisecond;

// What the registry shows at the moment of a ClockReading.
struct Peers {
    std::span<const Entry> entries;
    std::span<Micros> scratch;  // as long as `entries`
    Micros registry_now = 0;
    Micros uncertainty = 0;  // of registry_now
    std::int64_t own_number = 0;
    std::int64_t own_place = 0;
};

struct ClockVerdict {
    enum Kind {
        kPass,
        kNearlyAtOwnReport,  // behind it by no more than the allowed skew: worth waiting for
        kBehindOwnReport,
        kDisagrees,
    };

    Kind kind = kPass;
    std::optional<Micros> expected{};  // the last report, or the peers' time
    Micros tolerance = kSmallestStep;  // the verdict holds until the clock steps by more
};

class ClockCheck {
  public:
    // `peers` is null while the registry is down. `last_report` counts until the first pass.
    ClockVerdict judge(ClockReading now, Micros max_skew, std::optional<Micros> last_report,
                       const Peers* peers);

    // For the record, after a pass with peers given.
    [[nodiscard]] Micros steady_since() const { return steady_since_.value_or(0); }

  private:
    ClockVerdict judge_by_peers(ClockReading now, Micros max_skew, const Peers& peers,
                                std::span<Micros> times);
    ClockVerdict judge_by_memory(ClockReading now, Micros max_skew, bool is_online);
    [[nodiscard]] bool wins_tie(ClockReading now, Micros limit, const Peers& peers) const;

    bool has_passed_ = false;
    std::optional<Micros> base_;          // at the last verdict
    std::optional<Micros> right_base_;    // that of a clock which agreed with the peers last seen
    std::optional<Micros> steady_since_;  // on the registry's clock
    std::optional<Micros> doubted_since_;
    std::optional<Micros> alone_since_;
};

}  // namespace idgen::registry
