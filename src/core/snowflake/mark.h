// The mark: the ID in a Snowflake generator's counter, which no ID handed out is above.
//
// After a restart the mark is all that is known, and its lead over the clock has to tell a clock
// that was set back from a generator that was rightly ahead. An ordinary mark is the highest ID of
// its tick. When the lead is more than an ordinary restart can explain, as after an advance, the
// next value is stored instead, whose low bits are zero: that mark is "excused", and its lead is an
// offset under every policy. So is the lead of any other value that somebody stores by hand.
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

bool is_excused(const Layout& layout, Id counter);

// Would a restart now take this mark for a sign that the clock was set back?
bool lacks_excuse(const SnowflakeRules& rules, Id counter, Tick clock);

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
