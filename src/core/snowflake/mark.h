// The mark: the ID in a Snowflake generator's counter, which no ID handed out is above.
//
// After a restart the mark is all that is known. If it is far ahead of the clock, either the clock
// was set back or the generator was rightly ahead, as after an advance. The mark's low bits tell
// which. An ordinary mark is the highest ID of its tick, so they are all ones. When the lead is
// intended we store the next value instead, whose low bits are zero, so that a restart does not
// mistake the lead for a clock that went back. Any other value that somebody stores by hand counts
// as intended too.
#pragma once

#include "core/snowflake/rules.h"
#include "core/supply/supply.h"

namespace idgen {

struct Mark {
    Id covers;   // the highest ID that may be drawn under it
    Id counter;  // the value to store
    Id refill_at;
    Tick span;
};

bool is_lead_intended(const Layout& layout, Id counter);

// Would a restart now take this mark for a sign that the clock was set back?
bool looks_like_clock_rollback(const SnowflakeRules& rules, Id counter, Tick clock);

// Should the caller who drew this ID, under the present mark, store another?
bool is_mark_due(const Supply& supply, const SnowflakeState& state, const SnowflakeRules& rules,
                 Id drawn, Tick clock);

// The mark to reserve so that `needed` can be drawn and the draws after it need not wait, or
// nothing if the present one will do.
std::optional<Mark> plan_mark(const Supply& supply, const SnowflakeState& state,
                              const SnowflakeRules& rules, Id needed, Micros now);

// Records a mark that the counter now holds.
void publish_mark(Supply& supply, SnowflakeState& state, const Mark& mark, Lsn lsn, Micros now);

// How many ticks of a cached generator's ring are reserved, unused and fresh.
Tick ring_fill(const Supply& supply, const SnowflakeRules& rules, Micros now);

}  // namespace idgen
