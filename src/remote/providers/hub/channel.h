// Taking ranges from segment_reserve() on another PostgreSQL server.
#pragma once

#include "remote/source/channel.h"

namespace idgen {

Channel* new_hub_channel(Endpoint endpoint);

}  // namespace idgen
