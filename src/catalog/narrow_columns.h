// The narrowest column or code that a counter fills.
#pragma once

#include "core/supply/range.h"
#include "server/pg.h"

namespace idgen {

// The highest ID that fits all the defaults which draw from this tag's counter or this sequence,
// leaving out those that `above` has outgrown. kMaxId if none is narrow.
Id ceiling_of_columns(Oid counter, Id above);

// The same for the integer columns that a sequence fills by nextval().
Id ceiling_of_plain_columns(Oid sequence, Id above);

}  // namespace idgen
