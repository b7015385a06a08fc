// What has to happen before a connection may use a generator's shared state, and hearing that it
// has to happen again.
#pragma once

#include "generator/generator.h"

namespace idgen {

// Locks the counter until the end of the transaction, and brings the rules up to date.
void load_generator(Generator& generator);

// Binds for a draw by the current user, unless it is bound.
void bind_to_draw(Generator& generator);

// Looks up the shared state for an owner who means to advance it.
void bind_to_advance(Generator& generator);

// Gives up the counter's lock, so that one transaction can advance any number of generators.
void unbind_after_advance(Generator& generator);

}  // namespace idgen
