#include "core/snowflake/mark.h"

namespace idgen {
namespace {

// A generator that is ahead of the clock uses ticks at the pace of its load, not of the clock. So
// the span doubles while marks are used up quickly, which keeps flushes rare, and is short
// otherwise, which keeps one restart after another from piling up a lead.
Tick next_span(const SnowflakeState& state, const SnowflakeRules& rules, Micros now) {
    constexpr Micros kQuickly = 250 * kMillisecond;
    constexpr Tick kMaxRings = 64;
    const Tick least = std::max({rules.ring_size, rules.reserve_ahead / 16, Tick{1}});
    const Tick most = std::max({rules.ring_size * kMaxRings, rules.reserve_ahead, Tick{1}});
    const Micros since = now - state.marked_at;
    if (since > 8 * kQuickly) {
        return least;
    }
    return std::clamp(since < kQuickly ? state.span * 2 : state.span / 2, least, most);
}

}  // namespace

bool is_lead_intended(const Layout& layout, Id counter) {
    const Id low_bits = layout.last_of(0, 0);
    return (counter & low_bits) != low_bits;
}

bool looks_like_clock_rollback(const SnowflakeRules& rules, Id counter, Tick clock) {
    const Tick tick = rules.layout.time.get(counter);
    return tick - clock > rules.ordinary_lead() && tick < rules.layout.time.max() &&
           !is_lead_intended(rules.layout, counter);
}

bool is_mark_due(const Supply& supply, const SnowflakeState& state, const SnowflakeRules& rules,
                 Id drawn, Tick clock) {
    // An ordinary mark comes to look like a rollback when a step of the clock is accepted, or
    // max_drift is lowered. It is then stored again, as one whose lead is intended.
    return drawn >= state.refill_at || looks_like_clock_rollback(rules, supply.reserved, clock);
}

std::optional<Mark> plan_mark(const Supply& supply, const SnowflakeState& state,
                              const SnowflakeRules& rules, Id needed, Micros now) {
    const Layout& layout = rules.layout;
    const Tick clock = layout.tick_at(now);
    const bool is_covered = !supply.ring.empty() && needed <= supply.ring.back().range.last;
    if (is_covered && !is_mark_due(supply, state, rules, needed, clock)) {
        return std::nullopt;
    }
    const Parts from = layout.decode(needed);
    Mark mark{};
    mark.span = next_span(state, rules, now);
    const Tick wanted = std::max(clock + rules.reserve_ahead, from.tick + mark.span);
    // The counter never goes back, not even when the clock or the span has.
    mark.covers = std::max(layout.last_of(from.rollbacks, std::min(wanted, layout.time.max())),
                           supply.reserved);
    mark.counter = mark.covers + (looks_like_clock_rollback(rules, mark.covers, clock) ? 1 : 0);
    if (is_covered && mark.counter == supply.reserved) {
        return std::nullopt;
    }

    const Parts to = layout.decode(mark.covers);
    const auto ticks = static_cast<double>(std::max<Tick>(to.tick - from.tick, 0));
    const Tick low = std::min(static_cast<Tick>(ticks * rules.refill_below), to.tick);
    mark.refill_at = layout.last_of(to.rollbacks, to.tick - low);
    return mark;
}

void publish_mark(Supply& supply, SnowflakeState& state, const Mark& mark, Lsn lsn, Micros now) {
    IDGEN_ASSERT(mark.covers <= supply.reserved);
    // A mark covers everything below it, so nothing is lost if it replaces one in a full ring.
    supply.ring.push({{0, mark.covers, 1}, lsn});
    state.refill_at = mark.refill_at;
    state.span = mark.span;
    state.marked_at = now;
}

Tick ring_fill(const Supply& supply, const SnowflakeRules& rules, Micros now) {
    if (supply.ring.empty()) {
        return 0;
    }
    const Layout& layout = rules.layout;
    const Tick used = std::max(layout.time.get(supply.cursor.load()),
                               layout.tick_at(now - rules.refresh_after) - 1);
    return std::clamp<Tick>(layout.time.get(supply.ring.back().range.last) - used, 0,
                            rules.ring_size);
}

}  // namespace idgen
