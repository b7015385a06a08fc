// From a name in a call to this connection's generator, and what a call site remembers of it.
#pragma once

#include "generator/generator.h"

namespace idgen {

// Refuses a generator that does not exist.
Generator& find_generator(ObjectName object);

// The same for the name in an argument, which must not be NULL.
Generator& named_generator(Kind kind, FunctionCallInfo fcinfo, int argument = 0);

Generator& find_call_generator(Kind kind, FunctionCallInfo fcinfo);

// The generator that a draw's first argument names. A literal is looked up once per query.
inline Generator& call_generator(Kind kind, FunctionCallInfo fcinfo) {
    void* remembered = fcinfo->flinfo->fn_extra;
    return likely(remembered != nullptr) ? *static_cast<Generator*>(remembered)
                                         : find_call_generator(kind, fcinfo);
}

// The body of *_currval.
Datum current_value(Kind kind, FunctionCallInfo fcinfo);

// The body of *_batch.
Datum draw_batch(Kind kind, FunctionCallInfo fcinfo, int name_argument, int count_argument,
                 Id (*draw)(Generator&));

}  // namespace idgen
