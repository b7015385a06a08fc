// Evenly spaced runs of IDs, and arithmetic on them that cannot overflow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>

#include "core/pure.h"

namespace idgen {

using Id = std::int64_t;

inline constexpr Id kMaxId = INT64_MAX;
inline constexpr Id kNoId = -1;  // below every ID

// The IDs with id % delta == remainder.
struct Residue {
    std::int64_t delta = 1;
    std::int64_t remainder = 0;

    // Is there a number that has both?
    [[nodiscard]] bool overlaps(Residue other) const {
        return (remainder - other.remainder) % std::gcd(delta, other.delta) == 0;
    }

    bool operator==(const Residue&) const = default;
};

// first, first + delta, ... last. Never empty.
struct Range {
    Id first;
    Id last;
    std::int64_t delta;

    bool operator==(const Range&) const = default;

    [[nodiscard]] constexpr std::int64_t count() const { return (last - first) / delta + 1; }

    // The highest member at or below `id`, which is at least `first`.
    [[nodiscard]] constexpr Id at_or_below(Id id) const {
        return first + (std::min(id, last) - first) / delta * delta;
    }

    // The members above `id`, which is below `last`.
    [[nodiscard]] constexpr Range above(Id id) const {
        return {id < first ? first : at_or_below(id) + delta, last, delta};
    }

    // The first `wanted` members, or all if there are fewer. `wanted` is positive.
    [[nodiscard]] constexpr Range head(std::int64_t wanted) const {
        return {first, first + std::min(wanted - 1, (last - first) / delta) * delta, delta};
    }
};

// Up to `count` IDs of a residue, from the lowest above `above` to at most `max_value`.
// `above` is at least kNoId, and `count` is positive.
constexpr std::optional<Range> cut_range(Id above, std::int64_t count, Residue residue,
                                         Id max_value) {
    if (above >= max_value) {
        return std::nullopt;
    }
    const Id lowest = above + 1;
    std::int64_t gap = residue.remainder - lowest % residue.delta;
    if (gap < 0) {
        gap += residue.delta;
    }
    if (gap > max_value - lowest) {
        return std::nullopt;
    }
    return Range{lowest + gap, max_value, residue.delta}.head(count);
}

}  // namespace idgen
