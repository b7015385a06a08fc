// Going on after an error that was foreseen.
#pragma once

#include "server/pg.h"

namespace idgen {

bool try_in_subtransaction(void (*action)(void*), void* argument,
                           bool (*is_foreseen)(int sqlstate));

// Runs `action` in a subtransaction, in the caller's memory context. Returns false if it failed
// with a foreseen SQLSTATE, and passes any other error on.
template <typename Action>
bool try_in_subtransaction(Action action, bool (*is_foreseen)(int sqlstate)) {
    return try_in_subtransaction([](void* call) { (*static_cast<Action*>(call))(); }, &action,
                                 is_foreseen);
}

}  // namespace idgen
