// New UUIDs, for the formats that hold one.
#pragma once

#include "core/uuid/id128.h"
#include "server/pg.h"

namespace idgen {

// What uuid_v7() returns.
Id128 next_uuid_v7();

// A version 7 UUID of that millisecond, whose other bits are those of `fill`.
Id128 uuid_v7_at(TimestampTz at, Id128 fill);

}  // namespace idgen
