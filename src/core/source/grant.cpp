#include "core/source/grant.h"

#include "core/ascii.h"

namespace idgen {
namespace {

Answer granted_if_usable(const SourceOrder& order, Grant grant) {
    return {grant.usable_for(order) ? Answer::kGranted : Answer::kExhausted, grant};
}

}  // namespace

std::optional<Range> Grant::usable_for(const SourceOrder& order) const {
    const Residue own{range.delta, range.first % range.delta};
    return cut_range(std::max(order.above, range.first - 1), kMaxId, is_block ? order.residue : own,
                     std::min(order.max_value, range.last));
}

KeyMove plan_key_move(const SourceOrder& order) {
    // Any `delta` numbers in a row hold one of each residue.
    const Id limit = order.max_value;
    const std::int64_t delta = order.residue.delta;
    const std::int64_t width = order.count > limit / delta ? limit : order.count * delta;
    return {std::max<Id>(order.above, 0), width, limit - width, limit};
}

Answer read_key_move(const SourceOrder& order, Id before, Id after) {
    if (before < plan_key_move(order).lowest) {
        return {Answer::kBehind, {}, before};
    }
    if (after == before) {
        return {Answer::kExhausted};
    }
    return granted_if_usable(order, {{before + 1, after, 1}, true});
}

Answer parse_key_move(const SourceOrder& order, std::string_view reply) {
    const std::size_t space = reply.find(' ');
    if (space == std::string_view::npos) {
        return {Answer::kMalformed};
    }
    const auto before = parse_integer(reply.substr(0, space));
    const auto after = parse_integer(reply.substr(space + 1));
    if (!before || !after || *after < *before) {
        return {Answer::kMalformed};
    }
    return read_key_move(order, *before, *after);
}

Answer parse_hub_range(const SourceOrder& order, std::string_view first, std::string_view last,
                       std::string_view delta) {
    const auto low = parse_integer(first);
    const auto high = parse_integer(last);
    const auto gap = parse_integer(delta);
    if (!low || !high || !gap || *low < 0 || *high < *low || *gap < 1 ||
        (*high - *low) % *gap != 0) {
        return {Answer::kMalformed};
    }
    if (*low <= order.above) {
        return {Answer::kBehind, {}, *low};
    }
    return granted_if_usable(order, {{*low, *high, *gap}, false});
}

Micros retry_pause(int failures, Micros attempt_timeout) {
    constexpr Micros kShortest = 10 * kMillisecond;
    constexpr Micros kLongest = 2 * kSecond;
    return std::min(kShortest << std::clamp(failures - 1, 0, 16),
                    std::clamp(attempt_timeout / 4, kShortest, kLongest));
}

}  // namespace idgen
