#include "core/history/decision.h"

namespace idgen {
namespace {

// A clock that went back gives no time away. One that went forward gives too much, which is cut.
std::int64_t use_while_away(const Record& record, Micros start) {
    if (record.server_start == start || record.written_at >= start) {
        return 0;
    }
    const double days =
        (static_cast<double>(start) - static_cast<double>(record.written_at)) / kDay;
    constexpr double kMost = 9e18;
    return static_cast<std::int64_t>(
        std::min(kUseFactor * static_cast<double>(record.daily_use) * days, kMost));
}

}  // namespace

Decision decide(const Evidence& evidence, const Gap& gap) {
    Decision decision{evidence.value, evidence.takeovers};
    if (!gap.is_needed()) {
        return {evidence.value};
    }
    const Record record = evidence.record.value_or(Record{});
    if (evidence.record) {
        decision.takeovers =
            std::max(decision.takeovers, count_takeovers(record.server, evidence.server));
    }
    // The definition that gave the recorded limit may have been lost, and have left a gap of 0.
    const bool has_limit_ahead = decision.takeovers > 0 && record.limit > evidence.value;
    if (!evidence.is_skipping_on || (gap.is_off() && !has_limit_ahead)) {
        decision.is_owed = decision.takeovers > 0;
        return decision;
    }

    Id& value = decision.value;
    if (decision.takeovers > 0) {
        decision.is_shortened = gap.is_cut(value);
        // Without the clock, so that the time away counts from the mark.
        value = std::max(gap.past(value), record.limit);
    }
    if (!gap.is_off()) {
        const std::int64_t wanted = use_while_away(record, evidence.server_start);
        const std::int64_t room = gap.room(evidence.value, value, evidence.now);
        // Snowflake IDs cannot have been drawn further ahead than max_drift.
        decision.is_shortened |= wanted > room && !gap.is_time();
        value = gap.further(value, std::min(wanted, room), evidence.now);
    }
    if (decision.takeovers > 0) {
        value = gap.with_clock(value, evidence.now);
    }
    // Beyond so many, each of which may take 1% of the rest, the count is not to be believed.
    constexpr std::uint32_t kMostGaps = 1000;
    for (std::uint32_t i = 1; i < std::min(decision.takeovers, kMostGaps); ++i) {
        decision.is_shortened |= gap.is_cut(value);
        value = gap.past(value, evidence.now);
    }
    return decision;
}

}  // namespace idgen
