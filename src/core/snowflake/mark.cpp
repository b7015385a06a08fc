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

bool is_excused(const Layout& layout, Id counter) {
    const Id low_bits = layout.last_of(0, 0);
    return (counter & low_bits) != low_bits;
}

std::optional<Mark> plan_mark(const Supply& supply, const SnowflakeState& state,
                              const SnowflakeRules& rules, Id needed, Micros now) {
    const bool is_covered = !supply.ring.empty() && needed <= supply.ring.back().range.last;
    if (is_covered && needed < state.refill_at) {
        return std::nullopt;
    }
    const Layout& layout = rules.layout;
    const Parts parts = layout.decode(needed);
    const Tick clock = layout.tick_at(now);
    const Tick span = next_span(state, rules, now);
    const Tick tick =
        std::min(std::max(clock + rules.reserve_ahead, parts.tick + span), layout.time.max());

    Mark mark{};
    mark.span = span;
    mark.covers = layout.last_of(parts.rollbacks, tick);
    if (mark.covers < supply.reserved) {
        // The counter never goes back, not even when the clock or the span has.
        if (is_covered) {
            return std::nullopt;
        }
        mark.covers = supply.reserved;
    }
    const bool excuse = tick - clock > rules.ordinary_lead() && tick < layout.time.max() &&
                        !is_excused(layout, mark.covers);
    mark.counter = mark.covers + (excuse ? 1 : 0);
    if (is_covered && mark.counter == supply.reserved) {
        return std::nullopt;
    }
    const auto low = static_cast<Tick>(static_cast<double>(tick - parts.tick) * rules.refill_below);
    mark.refill_at = layout.last_of(parts.rollbacks, tick - low);
    return mark;
}

void publish_mark(Supply& supply, SnowflakeState& state, const Mark& mark, Lsn lsn, Micros now) {
    supply.note_counter(mark.counter, lsn);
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
