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

// What the row will hold at the commit, if this transaction holds it.
std::optional<std::int64_t> held_count(const CountKey& key);

}  // namespace idgen
