// What a counter's stamp says has happened since we last wrote it, and what has to be done.
#pragma once

#include "core/history/gap.h"
#include "generator/binding/shared_state.h"
#include "generator/counter/counter.h"

namespace idgen {

void define_skip_setting();

struct Assessment {
    Id value;     // where the counter belongs, before any skip
    Stamp stamp;  // for the present; its limit is still that of the last record
    std::uint32_t skips_due = 0;

    // Makes the skips that are due, or notes that they are owed. Returns whether it moved.
    bool make_due_skips(const Gap& gap, Micros now);

    // Skips so many times, whatever the settings.
    void skip(const Gap& gap, std::uint32_t count, Micros now);
};

// It writes nothing, and works on a standby too.
Assessment assess(const Counter& found, StateKey key);

// A stamp for a counter that has had none, and to which nothing has happened.
Stamp first_stamp(StateKey key, Id written);

// The limit for a record with this value.
Id limit_for(const Gap& gap, Id value);

// Would a promoted standby with this server's settings skip?
bool skips_by_itself(const Gap& gap);

}  // namespace idgen
