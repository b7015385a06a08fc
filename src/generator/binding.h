// What has to happen before a connection may use a generator's shared state.
#pragma once

#include "generator/generator.h"

namespace idgen {

// Locks the counter until the end of the transaction, and brings the rules up to date.
void load_generator(Generator& generator);

// Binds for a draw by the current user, unless it is bound.
void bind_to_draw(Generator& generator);

// Looks up the shared state for an owner who means to advance it.
void bind_to_advance(Generator& generator);

// The body of *_currval.
Id current_value(Generator& generator);

// Takes the reservation lock and brings the shared state in line with the counter.
// Without `wait`, returns false if somebody else is reserving.
bool begin_reservation(Generator& generator, bool wait);
void end_reservation(Generator& generator);

// The body of *_batch.
Datum draw_batch(FunctionCallInfo fcinfo, GeneratorClass& type, int name_argument,
                 int count_argument, Id (*draw)(Generator&));

}  // namespace idgen
