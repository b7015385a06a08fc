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

Gap Gap::of_time(const SnowflakeRules& rules, Micros duration) {
    Gap gap;
    gap.unit_ = Unit::kTime;
    gap.size_ = duration;
    gap.layout_ = rules.layout;
    gap.max_drift_ = rules.max_drift;
    return gap;
}

// Nobody wants order 1,234 to be followed by 10,001,234.
std::int64_t Gap::usual_size(Id counter) const {
    constexpr std::int64_t kLeast = 100000;
    constexpr std::int64_t kMostSteps = 10;
    return std::min(std::max(steps_between(rules_.start - 1, counter, stride()), kLeast),
                    std::min(rules_.max_step, kMaxId / kMostSteps) * kMostSteps);
}

// A column that the generator has already outgrown has no room left to protect.
std::int64_t Gap::share_of_rest(Id counter) const {
    constexpr std::int64_t kParts = 100;
    const Id end = ceiling_ > counter ? std::min(rules_.max_value, ceiling_) : rules_.max_value;
    return steps_between(counter, end, stride()) / kParts;
}

std::int64_t Gap::size(Id counter) const {
    return size_ || unit_ != Unit::kIds ? size_.value_or(0)
                                        : std::min(usual_size(counter), share_of_rest(counter));
}

bool Gap::is_cut(Id counter) const {
    return unit_ == Unit::kIds && !size_ && usual_size(counter) > share_of_rest(counter);
}

std::int64_t Gap::room(Id counter, Id from, Micros now) const {
    if (!is_needed()) {
        return 0;
    }
    if (unit_ == Unit::kIds) {
        const std::int64_t taken = size_ ? 0 : steps_between(counter, from, stride());
        return std::clamp<std::int64_t>(share_of_rest(counter) - taken, 0,
                                        steps_between(from, rules_.max_value, stride()));
    }
    const Tick last = layout_.time.max() - 1;
    const Tick clock = std::clamp<Tick>(layout_.tick_at(now), 0, last);
    const Id rollbacks = layout_.rollbacks.get(std::clamp<Id>(from, 0, layout_.max_id()));
    const Tick end = clock + std::min(max_drift_, (last - clock) / 100);
    return steps_between(from, layout_.last_of(rollbacks, end), 1);
}

Id Gap::further(Id from, std::int64_t strides, Micros now) const {
    const Id target = from + strides * stride();
    if (unit_ == Unit::kIds || strides == 0) {
        return target;
    }
    // IDs follow the clock anyway, so only a lead over it is a skip.
    const Parts parts = layout_.decode(target);
    return parts.tick < layout_.tick_at(now) ? from
                                             : layout_.last_of(parts.rollbacks, parts.tick) + 1;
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
