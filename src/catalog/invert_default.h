// What a default does to the ID that it draws.
#pragma once

#include "server/pg.h"

namespace idgen {

// How many IDs, counted from zero, fit its types, masks and codes. Infinite if we cannot tell.
double capacity_of_default(const Node* expression);

}  // namespace idgen
