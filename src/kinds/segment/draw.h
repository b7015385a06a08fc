// Drawing from a segment tag.
#pragma once

#include "kinds/segment/tag.h"

namespace idgen {

// The next ID of the tag that an argument names, for a function that has its own use for fn_extra.
std::int64_t draw_segment(FunctionCallInfo fcinfo, int tag_argument);

[[noreturn]] void report_exhausted(const Tag& tag);

}  // namespace idgen
