// The skip of a sequence that may run downward, or below zero. It is that of a tag which has used
// as many IDs, and has as many left.
#pragma once

#include "core/history/decision.h"

namespace idgen {

struct PlainSequence {
    std::int64_t increment;
    std::int64_t start;
    std::int64_t end;  // the bound toward which it runs

    // From one value to another in its direction; 0 if that one lies behind.
    [[nodiscard]] std::uint64_t steps(std::int64_t from, std::int64_t to) const {
        const auto width = static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
        const auto stride = static_cast<std::uint64_t>(increment);
        return increment > 0 ? (to > from ? width / stride : 0)
                             : (to < from ? (0 - width) / (0 - stride) : 0);
    }

    [[nodiscard]] std::int64_t after(std::int64_t from, std::uint64_t count) const {
        return static_cast<std::int64_t>(static_cast<std::uint64_t>(from) +
                                         count * static_cast<std::uint64_t>(increment));
    }
};

inline std::int64_t skip_plain(const PlainSequence& sequence, std::int64_t value,
                               std::uint32_t takeovers) {
    const auto capped = [](std::uint64_t steps) {
        return static_cast<Id>(std::min<std::uint64_t>(steps, kMaxId / 2));
    };
    Evidence evidence;
    evidence.value = capped(sequence.steps(sequence.start, value));
    evidence.takeovers = takeovers;
    SegmentRules rules;
    rules.max_step = SegmentRules::kUsualMaxStep;
    rules.max_value = evidence.value + capped(sequence.steps(value, sequence.end));
    const Id skipped = decide(evidence, Gap::of_ids(rules, std::nullopt)).value - evidence.value;
    return sequence.after(value, static_cast<std::uint64_t>(skipped));
}

// Its last value that is not beyond `past`, or nothing if it has already passed that.
inline std::optional<std::int64_t> move_plain(const PlainSequence& sequence, std::int64_t value,
                                              std::int64_t past) {
    if (sequence.increment > 0 ? past < value : past > value) {
        return std::nullopt;
    }
    return sequence.after(
        value, std::min(sequence.steps(value, past), sequence.steps(value, sequence.end)));
}

}  // namespace idgen
