// Not running further ahead of a standby than its promotion would skip.
//
// By default a draw waits for the standbys that are streaming, for a limited time, and counts on
// their clocks. With idgen.wait_for_slots it waits for those listed, without a limit, and trusts no
// clock.
#pragma once

#include "generator/generator.h"
#include "generator/history/standby_positions.h"

namespace idgen {

void define_standby_settings();

// The highest ID that a draw could return now without waiting for a listed slot.
Id limit_of_slots(Generator& generator);

// Returns once `id` may be handed out, and with the highest ID of which that is known. The
// reservation of `id` is flushed, and the caller holds no lock but the counter's.
Id await_standbys(Generator& generator, Id id);

// How far a standby that has come so far would skip if it were promoted now.
Id reach_of_standby(const SharedState& state, const Gap& gap, Lsn confirmed, Micros now,
                    Micros generator_time);

}  // namespace idgen
