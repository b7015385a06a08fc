// What the type of a column says about the numbers that it can hold.
#pragma once

#include "server/pg.h"

namespace idgen {

struct NumericShape {
    int precision;
    int scale;
};

// Nothing unless this is numeric with a precision, or a domain over that.
std::optional<NumericShape> numeric_shape(Oid type, int32 modifier);

}  // namespace idgen
