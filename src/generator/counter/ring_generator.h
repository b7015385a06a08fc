// A generator whose IDs come from a cursor and a ring in shared memory, and whose counter is its
// own: a tag or a Snowflake generator.
#pragma once

#include "generator/counter/reservation.h"

namespace idgen {

struct RingGenerator : Generator {
    // How far somebody else may move the counter forward without the cursor jumping to it.
    Id counter_slack = 0;

    void check_storage(Relation counter) const final;
    [[nodiscard]] bool is_news(const Counter& found) const final;
    void catch_up(const Counter& found) final;
    [[nodiscard]] Id high_water(const Counter& found) const final;
    void store(const Stamp& stamp, std::optional<Id> past) final;

    // Within a reservation: raises the counter to `value`, outside the transaction. Then it calls
    // `publish` with the position of the log record, under the state's lock, so that no draw sees
    // the new counter without the range that it was raised for.
    template <typename Publish>
    void raise_counter(Id value, Publish publish) {
        const Lsn lsn = write(value, nullptr).lsn;
        with_lock(*state, [&] {
            state->supply.note_counter(value, lsn);
            publish(lsn);
        });
    }

    // Within a reservation: raises the counter to `value` unless it is there already.
    void cover(Id value);

  protected:
    ~RingGenerator() = default;

  private:
    [[nodiscard]] Id reserved() const;

    // Stores a value, with this stamp or else the one that is there. If a setval() or nextval() has
    // just taken the counter higher, it stays there, and the next binding hears of it.
    Counter write(Id value, const Stamp* stamp);
};

// For a caller who has not bound the generator, under a lock that keeps out all draws.
void raise_idle_counter(Oid counter, Id value);

}  // namespace idgen
