// The narrowest column or code that a counter fills.
#pragma once

#include "core/supply/range.h"
#include "server/pg.h"

namespace idgen {

// The highest ID that fits all the defaults which draw from this tag's counter or sequence through
// this extension, leaving out those that `above` has outgrown. kMaxId if none is narrow.
Id ceiling_of_columns(Oid counter, Id above);

}  // namespace idgen
