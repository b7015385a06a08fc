// The counts that this transaction holds.
//
// The first draw from a count updates its row, and so locks it. From then on nobody else can see or
// change it, and the transaction counts in memory: updating one row again and again takes quadratic
// time. The row is written once more before the commit or PREPARE TRANSACTION, and a rollback to a
// savepoint takes the memory back with the rows.
//
// Callers have locked the table and checked the user's rights.
#pragma once

#include "kinds/series/count_table.h"

namespace idgen {

std::int64_t draw_number(const CountKey& key, std::int64_t start);

// Undoes a draw. Returns false if a later one is in the way.
bool give_back_number(const CountKey& key, std::int64_t number);

// Never lowers a count.
void raise_count(const CountKey& key, std::int64_t past);

// The same, but the row is not locked until this transaction draws from it or commits. At the
// commit rows are written in the order of their keys, so two loads do not deadlock.
void raise_count_later(const CountKey& key, std::int64_t past);

// Deletes a count, so that it starts again. The caller keeps out all draws.
void forget_count(const CountKey& key);

// What the row will hold at the commit, if this transaction holds it.
std::optional<std::int64_t> held_count(const CountKey& key);

// Calls `visit` for each count of a table, with this transaction's draws and raises.
void each_count(Oid table, Snapshot snapshot, void (*visit)(const CountRow&, void*), void* context);

// Has anything been counted, by this transaction or a committed one?
bool has_counts(Oid table);

}  // namespace idgen
