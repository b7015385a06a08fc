// Moving a counter. Nothing else writes one.
//
// The reservation lock makes reading a counter, moving it and telling the shared state one step. It
// is a heavyweight lock, so a wait for it can be cancelled, and an error releases it. It is never
// held across a flush or a nap.
#pragma once

#include "generator/counter.h"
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

// The log position tells of a restore that set the counter to the very value it had.
inline bool is_news(const Supply& supply, const Counter& found) {
    return found.value() != supply.reserved || found.lsn > supply.reserved_lsn || !found.stamp;
}

// The first half of raise_counter().
Counter write_raised(Generator& generator, Id value);

// Within a reservation: raises the counter to `value`, outside the transaction. Then it calls
// `publish` with the position of the log record, under the state's lock, so that no draw sees the
// new counter without the range that it was raised for.
template <typename Publish>
void raise_counter(Generator& generator, Id value, Publish publish) {
    const Counter counter = write_raised(generator, value);
    with_lock(*generator.state, [&] {
        generator.state->supply.note_counter(value, counter.lsn);
        publish(counter.lsn);
    });
}

// The first half of take_values(). `before` is the sequence as it was found.
std::optional<Slot> write_taken(Generator& generator, std::int64_t count, std::int64_t increment,
                                Id highest, Counter& before);

// The same for a user's sequence, on which nextval() may be called at any moment. It takes up to
// `count` values from wherever the sequence then stands, as so many calls of nextval() would.
// Returns false if there is none up to `highest`.
template <typename Publish>
bool take_values(Generator& generator, std::int64_t count, std::int64_t increment, Id highest,
                 Publish publish) {
    Counter before{};
    const std::optional<Slot> slot = write_taken(generator, count, increment, highest, before);
    if (slot) {
        with_lock(*generator.state, [&] {
            Supply& supply = generator.state->supply;
            if (is_news(supply, before)) {
                supply.restart_at(before.value(), before.lsn);
            }
            supply.note_counter(slot->range.last, slot->lsn);
            publish(*slot);
        });
    }
    return slot.has_value();
}

// Within a reservation: raises the counter to `value` unless it is there already.
void cover(Generator& generator, Id value);

// Within a reservation: makes the skips that are owed, or else one. Returns the new counter.
Id skip_by_hand(Generator& generator);

// Within a reservation: forgets what idgen.health has warned of.
void clear_doubts(Generator& generator);

// The rest is for a caller who has not bound the generator.

// Under a lock that keeps out all draws.
void raise_idle_counter(Oid counter, Id value);

// Under that lock too: makes the counter's stamp fit a new definition.
void record_gap(Oid counter, const Gap& gap, bool is_restoring);

// Stamps a counter that has no stamp, as one to which nothing has happened. Needs no shared memory.
void adopt_unstamped(Oid counter, const Gap& gap);

}  // namespace idgen
