// New UUIDs, for the formats that hold one.
#pragma once

#include "core/uuid/id128.h"

namespace idgen {

// What uuid_v7() returns.
Id128 next_uuid_v7();

}  // namespace idgen
