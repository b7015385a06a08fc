#include "core/snowflake/clock_policy.h"

#include "core/snowflake/mark.h"

namespace idgen {

ClockPolicy::ClockPolicy(Supply& supply, SnowflakeState& state, const SnowflakeRules& rules,
                         Micros now)
    : supply_(supply),
      state_(state),
      rules_(rules),
      layout_(rules.layout),
      now_(now),
      clock_(rules.layout.tick_at(now)) {
    if (state_.resumptions != supply_.resumptions) {
        state_.resumptions = supply_.resumptions;
        infer_clock_from_mark();
    }
    // What was borrowed under a larger max_drift must not make callers wait now.
    state_.offset += std::max<Tick>(state_.max_drift - rules_.max_drift, 0);
    state_.max_drift = rules_.max_drift;
}

// The cursor has resumed at a mark. No clock reading came with it, so infer one from its lead.
void ClockPolicy::infer_clock_from_mark() {
    const Id mark = supply_.cursor.load();
    const Tick tick = layout_.time.get(mark);
    state_.offset = std::max<Tick>(tick + 1 - clock_, 0);
    if (is_lead_intended(layout_, mark) || tick - clock_ <= rules_.ordinary_lead()) {
        state_.clock = clock_;
    } else if (rules_.on_rollback == OnRollback::kWait) {
        state_.clock = tick;  // the last ID may be as high as the mark
    } else {
        state_.clock = tick - rules_.ordinary_lead();
    }
}

ClockPolicy::Verdict ClockPolicy::follow_clock(const Parts& last) {
    // Being behind the last ID is not enough, since ticks are borrowed. Nor is being behind the
    // last reading, since a cached generator uses old ticks.
    if (clock_ < std::min(state_.clock, last.tick)) {
        state_.rollbacks += state_.in_rollback ? 0 : 1;
        state_.in_rollback = true;
        if (rules_.on_rollback == OnRollback::kWait || rules_.on_rollback == OnRollback::kError) {
            return Verdict::kRefuse;
        }
        if (rules_.on_rollback == OnRollback::kTag && last.rollbacks < layout_.rollbacks.max()) {
            return Verdict::kRaiseRollbacks;
        }
    }
    // A step back adds to the offset, so callers may draw as much as they could before it. The
    // offset shrinks to the lead whenever the clock gains on the IDs.
    const Tick stepped_back = std::max<Tick>(state_.clock - clock_, 0);
    state_.offset =
        std::min(state_.offset + stepped_back, std::max<Tick>(last.tick + 1 - clock_, 0));
    state_.clock = clock_;
    state_.in_rollback = false;
    return Verdict::kGoOn;
}

// The lowest ID of a node above `last`, which may be another node's. Its tick may not fit.
Parts ClockPolicy::successor(Id last, std::int64_t node) const {
    Parts next{layout_.rollbacks.get(last), layout_.time.get(last), node, 0};
    const Id first = layout_.compose(next);
    if (first <= last) {
        next.sequence = ((last - first) >> layout_.sequence.shift) + 1;
    }
    if (next.sequence > layout_.sequence.max()) {
        next.sequence = 0;
        ++next.tick;
    }
    return next;
}

// Only a tick that the generator skipped forward to starts at random, so a busy one loses nothing.
std::int64_t ClockPolicy::first_sequence(std::uint64_t random) const {
    const Field spread{rules_.spread ? std::clamp(layout_.sequence.bits - 2, 0, 8) : 0};
    return static_cast<std::int64_t>(random & static_cast<std::uint64_t>(spread.max()));
}

SnowflakeClaim ClockPolicy::check(const Parts& next, Tick offset, const NodeLease& lease) {
    if (next.tick > layout_.time.max()) {
        return {SnowflakeClaim::kExpired};
    }
    if (next.tick > clock_ + offset + rules_.max_drift) {
        return {SnowflakeClaim::kDrifted, layout_.start_of(next.tick - offset - rules_.max_drift)};
    }
    SnowflakeClaim claim{SnowflakeClaim::kClaimed, layout_.start_of(next.tick),
                         layout_.compose(next)};
    supply_.ring.drop_through(claim.id - 1);
    if (claim.time >= lease.before && lease.before != INT64_MAX) {
        claim.status = SnowflakeClaim::kNeedsLease;
    } else if (supply_.ring.empty()) {
        claim.status = SnowflakeClaim::kNeedsMark;
    }
    return claim;
}

SnowflakeClaim ClockPolicy::claim(const NodeLease& lease, std::uint64_t random) {
    const Tick after_lease = layout_.tick_at(lease.after) + 1;
    const Tick present = std::max(clock_, after_lease);
    const Tick oldest = std::max(layout_.tick_at(now_ - rules_.refresh_after), after_lease);

    // Other connections go on drawing through their windows while we hold the lock.
    for (Id last = supply_.cursor.load();;) {
        if (last >= layout_.max_id() || clock_ > layout_.time.max()) {
            return {SnowflakeClaim::kExpired};
        }
        if (clock_ < 0 && last <= 0) {
            return {SnowflakeClaim::kNotBegun};
        }
        const Parts previous = layout_.decode(std::max<Id>(last, 0));
        const Verdict verdict = follow_clock(previous);
        if (verdict == Verdict::kRefuse) {
            return {SnowflakeClaim::kClockBehind,
                    layout_.start_of(std::min(state_.clock, previous.tick))};
        }

        Parts next = successor(std::max<Id>(last, 0), lease.number);
        const bool follows_last = verdict == Verdict::kGoOn && next.tick >= oldest;
        Tick offset = state_.offset;
        if (verdict == Verdict::kRaiseRollbacks) {
            next = {previous.rollbacks + 1, std::max<Tick>(present, 0), lease.number,
                    first_sequence(random)};
            offset = next.tick - clock_;
        } else if (next.tick < oldest) {
            next = {previous.rollbacks, present, lease.number, first_sequence(random)};
            offset = present - clock_;
        }
        SnowflakeClaim claim = check(next, offset, lease);
        if (claim.status != SnowflakeClaim::kClaimed) {
            return claim;
        }
        if (!supply_.cursor.try_move(last, claim.id)) {
            continue;
        }

        if (!follows_last) {
            supply_.counted +=
                static_cast<std::uint64_t>(claim.id) - static_cast<std::uint64_t>(last);
        }
        state_.clock = clock_;
        state_.offset = offset;
        state_.in_rollback = false;
        const Slot& slot = supply_.ring.front();
        const Id mask = layout_.sequence.mask();
        claim.lsn = slot.lsn;
        claim.wants_mark = is_mark_due(supply_, state_, rules_, claim.id, clock_);
        if ((claim.id | mask) <= slot.range.last) {
            const Micros end = std::min(layout_.start_of(next.tick + 1), INT64_MAX / 2);
            claim.window = {claim.id | mask, mask, layout_.sequence.put(1),
                            layout_.start_of(clock_), end + rules_.refresh_after};
        }
        return claim;
    }
}

void ClockPolicy::skip_past(Id past) {
    if (supply_.pass_over(past)) {
        state_.clock = clock_;
        state_.offset = std::max<Tick>(layout_.time.get(past) + 1 - clock_, 0);
    }
}

}  // namespace idgen
