// A series never skips, so if WAL is lost, the numbers in it are given out again. We cannot prevent
// that, but we can notice: option "lineage" says where the server's WAL came from when the series
// was created, or when its owner last acknowledged a change.
#pragma once

#include "generator/definition/definition.h"

namespace idgen {

// Sets the option, unless it is this cluster's already.
void note_lineage(Definition& definition);

}  // namespace idgen
