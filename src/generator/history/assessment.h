// Gathering the evidence about a counter for core/history/decision.h, and the stamp that results.
#pragma once

#include "generator/binding/shared_state.h"
#include "generator/history/origin.h"

namespace idgen {

void define_skip_setting();

struct Assessment {
    Id from;       // where the counter belongs before any skip
    Id value;      // and after it
    Stamp stamp;   // for the present; its limit and its use are still those of the last record
    bool has_gap;  // the skip includes a gap
};

// It writes nothing, and works on a standby too. The counter goes on at `at_least` or above. It
// also gives the gap its ceiling.
Assessment assess(const Counter& found, StateKey key, const Origin& origin, Gap& gap, Micros now,
                  Id at_least = kNoId);

// Looks up the columns that the counter fills, and gives their ceiling to the stamp and the gap.
void refresh_ceiling(Stamp& stamp, Oid counter, Gap& gap);

void note_skip(Stamp& stamp, Id from, Id to, Micros now);

// The stamp, as written by this server for this counter. It needs no shared memory.
Stamp present_stamp(StateKey key, Stamp stamp);

// The limit for a record with this value.
Id limit_for(const Gap& gap, Id value);

bool is_skipping_on();

// Would a promoted standby with this server's settings skip?
bool skips_by_itself(const Gap& gap);

}  // namespace idgen
