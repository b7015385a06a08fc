// The rows that a table holds when it comes under a series.
#pragma once

#include "server/pg.h"

namespace idgen {

// Raises the counts past the numbers in these tables, which the caller has locked and which have
// the trigger. Returns how many rows should have a number and have none. It `warns` of values that
// it cannot read.
std::int64_t adopt_rows(const List* tables, const char* trigger_name, bool warns);

}  // namespace idgen
