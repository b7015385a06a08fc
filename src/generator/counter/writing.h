// Moving a counter, and telling the shared state of it.
#pragma once

#include "generator/counter/reservation.h"

namespace idgen {

inline Id reserved_value(SharedState& state) {
    return with_lock(state, [&] { return state.supply.reserved; });
}

// Within a reservation: stores a value, with this stamp or else the one that is there. If a
// setval() or nextval() has just taken the counter higher, it stays there, and the next binding
// hears of it.
Counter write_counter(Generator& generator, Id value, const Stamp* stamp = nullptr);

// Within a reservation: logs the counter again at its value, for a change to the stamp alone.
void rewrite_counter(Generator& generator, const Stamp* stamp);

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

// For a caller who has not bound the generator, under a lock that keeps out all draws.
void raise_idle_counter(Oid counter, Id value);

}  // namespace idgen
