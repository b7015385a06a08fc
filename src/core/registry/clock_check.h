// Checking this server's clock against its own last report and its peers' clocks.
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

struct ClockResult {
    enum Kind {
        kPass,
        kNearlyAtOwnReport,  // behind it by no more than the allowed skew: worth waiting for
        kBehindOwnReport,
        kDisagrees,
    };

    Kind kind = kPass;
    std::optional<Micros> expected{};  // the last report, or the peers' time
    Micros tolerance = kSmallestStep;  // the result holds until the clock steps by more
};

class ClockCheck {
  public:
    // `peers` is null while the registry is down. `last_report` counts until the first pass.
    ClockResult check(ClockReading now, Micros max_skew, std::optional<Micros> last_report,
                      const Peers* peers);

    // The value for NodeRecord::steady_since. It is set once a check with peers has passed.
    [[nodiscard]] Micros steady_since() const { return steady_since_.value_or(0); }

  private:
    ClockResult check_against_peers(ClockReading now, Micros max_skew, const Peers& peers,
                                    std::span<Micros> times);
    ClockResult check_without_peers(ClockReading now, Micros max_skew, bool is_online);
    [[nodiscard]] bool wins_tie(ClockReading now, Micros limit, const Peers& peers) const;

    bool has_passed_ = false;
    std::optional<Micros> base_;          // at the last check
    std::optional<Micros> agreed_base_;   // the base that would agree with the peers last seen
    std::optional<Micros> steady_since_;  // on the registry's clock
    std::optional<Micros> disagrees_since_;
    std::optional<Micros> alone_since_;
};

}  // namespace idgen::registry
