#include "core/history/gap.h"

namespace idgen {
namespace {

// How many steps of `delta` lead from `from` to at most `to`. `from` may be kNoId.
std::int64_t steps_between(Id from, Id to, std::int64_t delta) {
    if (to <= from) {
        return 0;
    }
    const std::uint64_t width = static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from);
    return static_cast<std::int64_t>(
        std::min<std::uint64_t>(width / static_cast<std::uint64_t>(delta), kMaxId));
}

}  // namespace

Gap Gap::of_ids(const SegmentRules& rules, std::optional<std::int64_t> ids) {
    Gap gap;
    gap.unit_ = Unit::kIds;
    gap.size_ = ids;
    gap.rules_ = rules;
    return gap;
}

Gap Gap::of_time(const Layout& layout, Micros duration) {
    Gap gap;
    gap.unit_ = Unit::kTime;
    gap.size_ = duration;
    gap.layout_ = layout;
    return gap;
}

// Nobody wants order 1,234 to be followed by 10,001,234, or a skip to use up a small range.
std::int64_t Gap::size(Id counter) const {
    constexpr std::int64_t kLeast = 100000;
    constexpr std::int64_t kMostSteps = 10;
    constexpr std::int64_t kPartOfRest = 100;
    if (size_ || unit_ != Unit::kIds) {
        return size_.value_or(0);
    }
    const std::int64_t delta = rules_.residue.delta;
    const std::int64_t used = steps_between(rules_.start - 1, counter, delta);
    const std::int64_t left = steps_between(counter, rules_.max_value, delta);
    return std::min({std::max(used, kLeast),
                     std::min(rules_.max_step, kMaxId / kMostSteps) * kMostSteps,
                     left / kPartOfRest});
}

Id Gap::past(Id counter, Micros now) const {
    const std::int64_t amount = size(counter);
    if (amount == 0) {
        return counter;
    }
    if (unit_ == Unit::kIds) {
        const std::int64_t delta = rules_.residue.delta;
        if (amount >= steps_between(counter, rules_.max_value, delta)) {
            return std::max(counter, rules_.max_value);
        }
        return counter + amount * delta;
    }

    const Parts mark = layout_.decode(std::clamp<Id>(counter, 0, layout_.max_id()));
    const Tick from = std::max(mark.tick, layout_.tick_at(now));
    const Tick ticks = (amount - 1) / layout_.tick + 1;
    if (from >= layout_.time.max() - ticks) {
        return std::max(counter, layout_.last_of(mark.rollbacks, layout_.time.max()));
    }
    // The low bits are zero, so the lead counts as intended under every clock policy (mark.h).
    return std::max(counter, layout_.last_of(mark.rollbacks, from + ticks) + 1);
}

Id Gap::with_clock(Id limit, Micros now) const {
    return is_time() ? std::max(limit, past(std::max<Id>(limit, 0) & layout_.rollbacks.mask(), now))
                     : limit;
}

}  // namespace idgen
