// Taking ranges from a Redis key.
#pragma once

#include "remote/module.h"
#include "remote/source/channel.h"

namespace idgen {

inline Module redis_module{"pg_idgen_redis", "hiredis"};

Channel* new_redis_channel(Endpoint endpoint);

}  // namespace idgen
