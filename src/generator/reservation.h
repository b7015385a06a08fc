// Moving a counter. Nothing else writes one.
//
// The reservation lock makes reading a counter, moving it and telling the shared state one step. It
// is a heavyweight lock, so a wait for it can be cancelled, and an error releases it. It is never
// held across a flush or a nap.
#pragma once

#include "generator/generator.h"

namespace idgen {

// Brings the shared state in line with a counter that it has not seen, or that somebody else has
// set: after a restart, a promotion or a restore. Binding calls this once per transaction.
void follow_counter(Generator& generator);

// Takes the reservation lock, and follows the counter. Without `wait`, returns false if somebody
// else is reserving.
bool begin_reservation(Generator& generator, bool wait = true);
void end_reservation(Generator& generator);

// Ends a reservation, and returns once all that has been reserved is durable.
void end_reservation_durably(Generator& generator);

Lsn write_reserved(Generator& generator, Id value);

// Within a reservation: raises the counter to `value`, outside the transaction. Then it calls
// `publish` with the position of the log record, under the state's lock, so that no draw sees the
// new counter without the range that it was raised for.
template <typename Publish>
void raise_counter(Generator& generator, Id value, Publish publish) {
    const Lsn lsn = write_reserved(generator, value);
    with_lock(*generator.state, [&] {
        generator.state->supply.note_counter(value, lsn);
        publish(lsn);
    });
}

// Within a reservation: raises the counter to `value` unless it is there already.
void cover(Generator& generator, Id value);

// For a caller whose lock on the counter keeps out all draws, and who has not bound the generator.
void raise_idle_counter(Oid counter, Id value);

bool is_reserving();

}  // namespace idgen
