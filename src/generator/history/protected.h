// Protected sequences: the plain sequences of a database, which all skip when a new era begins.
//
// Nothing of ours runs when they are drawn from. So the whole database is *swept* before the first
// draw of an era (protect/hooks.cpp), and the origin then says that it has been. Each sequence's
// stamp names the era in which it has skipped, so a sweep can be interrupted, and several can run
// at once.
#pragma once

#include "generator/history/origin.h"

namespace idgen {

// Temporary, unlogged and cycling sequences repeat by design, and an extension's may mean more than
// IDs. It does not look whether the database is protected.
bool is_protectable(const FormData_pg_sequence& options);

// Does it rise, from zero or above? Only then can it be a generator, which the engine looks after.
inline bool is_generator_like(const FormData_pg_sequence& options, const Counter& found) {
    return options.seqincrement > 0 && found.last_value >= 0;
}

// Makes the skips of all protected sequences, if they are due.
void sweep_sequences();

}  // namespace idgen
