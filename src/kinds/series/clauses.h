// The two arguments of series_attach() that are SQL. Each is parsed, and written again from what
// was understood, with the table called new. So nothing else in them reaches a command.
#pragma once

#include "server/pg.h"

namespace idgen {

// Refuses a condition that depends on anything but the row's other columns.
const char* checked_condition(Relation table, AttrNumber number, const char* only_when);

// A list of columns, each with its direction.
const char* checked_order(Relation table, const char* order_by);

}  // namespace idgen
