// The modules, which keep the providers' client libraries out of the base library.
//
// A module cannot call into the base library, whose symbols are hidden. It has PG_MODULE_MAGIC and
// one exported function, `extern "C" PGDLLEXPORT const Interface* NAME()`, named like the module,
// which returns its table of functions.
#pragma once

#include "server/pg.h"

namespace idgen {

struct Module {
    const char* name;                 // of its file, without the suffix
    const char* library;              // what it needs to be built, for a hint
    const void* functions = nullptr;  // once this process has loaded it
};

// Loads the module, if this process has not yet. Raises an error if it is not installed.
const void* require_module(Module& module);

template <typename Interface>
const Interface& load_module(Module& module) {
    return *static_cast<const Interface*>(require_module(module));
}

}  // namespace idgen
