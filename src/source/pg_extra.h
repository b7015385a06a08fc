// Server headers and version shims that only sources need.
#pragma once

#include <utility>

#include "server/pg.h"

extern "C" {
#include "storage/condition_variable.h"
}

namespace idgen {

// The caller frees it.
inline WaitEventSet* new_wait_event_set(int events) {
#if PG_VERSION_NUM >= 170000
    return CreateWaitEventSet(nullptr, events);
#else
    return CreateWaitEventSet(CurrentMemoryContext, events);
#endif
}

}  // namespace idgen
