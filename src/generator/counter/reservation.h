// The reservation lock, under which a counter is moved.
//
// It makes reading a counter, moving it and telling the shared state one step. It
// is a heavyweight lock, so a wait for it can be cancelled, and an error releases it. It is never
// held across a flush or a nap.
#pragma once

#include "generator/counter/counter.h"
#include "generator/generator.h"

namespace idgen {

// Brings the shared state in line with a counter that it has not seen, or that somebody else has
// set. After a promotion or a restore, this makes the skip. Binding calls it once per transaction,
// so no draw can come first.
void follow_counter(Generator& generator);

// Takes the reservation lock, and follows the counter. Without `wait`, returns false if somebody
// else is reserving.
bool begin_reservation(Generator& generator, bool wait = true);
void end_reservation(Generator& generator);

// Ends a reservation, and returns once all that has been reserved is durable.
void end_reservation_durably(Generator& generator);

bool is_reserving();
bool is_reserving(Oid counter);

}  // namespace idgen
