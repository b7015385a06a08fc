// Moving a generator of any kind past an ID.
#pragma once

#include "generator/generator.h"

namespace idgen {

bool may_advance(Oid counter);

// For the owner. Returns once that is durable.
void advance(Generator& generator, Id past, bool force);

}  // namespace idgen
