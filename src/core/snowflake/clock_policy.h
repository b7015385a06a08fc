// Choosing the next Snowflake ID from the last one and the clock, whichever way the clock has gone.
#pragma once

#include "core/snowflake/rules.h"
#include "core/supply/supply.h"

namespace idgen {

// The rest of one tick, from which one connection may draw with no lock while the clock is in
// [from, until). A connection opens it only after drawing from that tick and seeing its mark
// durable.
struct SnowflakeWindow {
    Id limit = kNoId;
    Id sequence_mask = 0;
    std::int64_t delta = 1;
    Micros from = 0;
    Micros until = 0;

    // The fast path. Returns kNoId when the cursor or the clock has left the window.
    Id take(RisingId& cursor, Micros now) const {
        if (now < from || now >= until) [[unlikely]] {
            return kNoId;
        }
        // The mask test fails if the last ID was drawn under another node number.
        for (Id last = cursor.load(); last < limit && (last | sequence_mask) == limit;) {
            if (cursor.try_move(last, last + delta)) [[likely]] {
                return last + delta;
            }
        }
        return kNoId;
    }
};

struct SnowflakeClaim {
    enum Status {
        kClaimed,      // `id` is the caller's own, once `lsn` is durable
        kNeedsMark,    // reserve a mark above `id`, and try again
        kNeedsLease,   // extend the lease beyond `time`, and try again
        kDrifted,      // max_drift is used up: try again at `time`
        kClockBehind,  // the clock stepped back from `time`, and the policy is to wait or fail
        kNotBegun,     // the clock is before the layout's epoch
        kExpired,      // the time field has run out
    };

    Status status;
    Micros time = 0;  // with an `id`, the time in it
    Id id = kNoId;
    Lsn lsn = 0;
    SnowflakeWindow window{};
    bool wants_mark = false;  // it is time to reserve the next mark
};

// A view of one generator's shared state at one instant. The caller holds its lock for the life of
// the view, and read the clock after taking the lock. So readings come in order, and one below the
// last is a real step of the clock.
class ClockPolicy {
  public:
    ClockPolicy(Supply& supply, SnowflakeState& state, const SnowflakeRules& rules, Micros now);

    // The lease's number fits the layout.
    SnowflakeClaim claim(const NodeLease& lease, std::uint64_t random);

    // Makes every later draw come above `past`, an ID of the layout, with the lead as an offset.
    // The caller must make the counter cover it.
    void skip_past(Id past);

  private:
    enum class Verdict { kGoOn, kRaiseRollbacks, kRefuse };

    void infer_clock_from_mark();
    Verdict follow_clock(const Parts& last);
    [[nodiscard]] Parts successor(Id last, std::int64_t node) const;
    [[nodiscard]] std::int64_t first_sequence(std::uint64_t random) const;
    [[nodiscard]] SnowflakeClaim check(const Parts& next, Tick offset, const NodeLease& lease);

    Supply& supply_;
    SnowflakeState& state_;
    const SnowflakeRules& rules_;
    const Layout& layout_;
    Micros now_;
    Tick clock_;
};

}  // namespace idgen
