// The optional modules, which keep the clients of Redis and ZooKeeper out of the base library.
//
// A module cannot call into the base library, whose symbols are hidden. It has PG_MODULE_MAGIC and
// one exported function, `extern "C" PGDLLEXPORT const Interface* NAME()`, named like the module,
// which returns its table of functions.
#pragma once

#include "server/pg.h"

namespace idgen {

struct Module {
    const char* name;     // "pg_idgen_redis"
    const char* library;  // what it needs to be built, for a hint
};

// Raises an error if the module is not installed.
const void* load_module_interface(const Module& module);

template <typename Interface>
const Interface& load_module(const Module& module) {
    return *static_cast<const Interface*>(load_module_interface(module));
}

}  // namespace idgen
