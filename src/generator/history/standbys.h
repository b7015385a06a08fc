// Keeping within a gap of the asynchronous standbys, or saying that we have not.
#pragma once

#include "generator/generator.h"

namespace idgen {

inline constexpr Lsn kNoStandby = UINT64_MAX;

void define_slot_setting();

// Is idgen.wait_for_slots set?
bool waits_for_slots();

// How far the slowest standby has flushed the log: of those listed, or else of all that we know of.
// With none, kNoStandby.
Lsn confirmed_position();

// Remembers how far a standby that has this record of the counter would skip.
void note_limit(SharedState& state, const Counter& counter, Lsn confirmed);

// Logs, at most once a minute, that a standby which has come so far would not skip past `value`.
void warn_if_beyond_gap(const Generator& generator, Id value, Lsn confirmed);

// The highest ID that a draw could return now without waiting for a listed slot.
Id limit_of_slots(Generator& generator);

// Returns once a promotion of any listed standby would skip past `id`, and with the highest ID of
// which that is known. The reservation of `id` is flushed, and the caller holds no lock but the
// counter's.
Id await_slots(Generator& generator, Id id);

}  // namespace idgen
