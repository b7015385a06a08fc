// Layouts, and values that have to fit them, with the server's errors.
#pragma once

#include "core/snowflake/layout.h"
#include "server/pg.h"

namespace idgen {

// Refuses a text that is no layout.
Layout read_layout(std::string_view text);

// Refuses a value that is negative or above `max`. `what` names it.
void require_fit(const char* what, std::int64_t value, std::int64_t max);

// Refuses an instant that the time field cannot hold.
Tick tick_of(const Layout& layout, Micros instant);

}  // namespace idgen
