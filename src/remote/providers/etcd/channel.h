// Taking ranges from an etcd key.
#pragma once

#include "remote/source/channel.h"

namespace idgen::etcd {

Channel* new_channel(Endpoint endpoint);

}  // namespace idgen::etcd
