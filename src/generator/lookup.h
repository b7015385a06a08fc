// This connection's generators by name, and hearing that one has changed.
#pragma once

#include "generator/generator.h"

namespace idgen {

// Refuses a generator that does not exist.
Generator& find_generator(GeneratorClass& type, std::string_view name);

Generator& find_call_generator(GeneratorClass& type, FunctionCallInfo fcinfo);

// The generator that a call's first argument names. A literal is looked up once per query.
inline Generator& call_generator(GeneratorClass& type, FunctionCallInfo fcinfo) {
    void* remembered = fcinfo->flinfo->fn_extra;
    return likely(remembered != nullptr) ? *static_cast<Generator*>(remembered)
                                         : find_call_generator(type, fcinfo);
}

// From now on, a change to `counter`, and no longer to the one in its key, unloads `generator`.
void watch_counter(Generator& generator, Oid counter);

}  // namespace idgen
