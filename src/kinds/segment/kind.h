// Segment tags as a kind of generator: their options, and what those mean.
#pragma once

#include "core/segment/double_buffer.h"
#include "generator/definition/definition.h"
#include "remote/source/servers.h"

namespace idgen {

inline constexpr std::int64_t kRemainderIsNode = -1;

const GeneratorKind& segment_kind();
const GeneratorKind& sequence_kind();

// Refuses options that make no sense. A remainder of -1 is left as it is.
SegmentRules read_segment_rules(const Definition& definition);

// Refuses a source that the current user may not use. Its syntax has been checked.
void require_right_to_name_source(const Definition& definition, IfMissing if_missing);

}  // namespace idgen
