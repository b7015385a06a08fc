// Settled IDs: the highest ID such that no transaction which the calling statement cannot see will
// ever commit one at or below it.
#pragma once

#include "generator/generator.h"

namespace idgen {

// The body of *_settled. `require_order` refuses a definition under which IDs do not all pass
// through this server's cursor in order.
Datum settled_id(Kind kind, FunctionCallInfo fcinfo,
                 void (*require_order)(const Definition&) = nullptr);

}  // namespace idgen
