// Making the skip that lost history calls for, and the record that the next one starts from. All of
// this runs within a reservation.
#pragma once

#include "generator/generator.h"
#include "generator/history/assessment.h"

namespace idgen {

// Where a counter that the shared state has not seen goes on, with a skip that is due, and the
// stamp to store with that.
Assessment plan_resumption(Generator& generator, const Counter& found, Id at_least);

// Stores the counter's first record of a day, with which its use on the day before is complete.
void begin_day(Generator& generator, Stamp stamp);

// What every record needs besides its value. It is made before the counter's buffer is locked.
class NextRecord {
  public:
    explicit NextRecord(Generator& generator);

    // For a counter that has been moved `drawn` far by draws, and now covers all up to `covered`.
    void complete(Stamp& stamp, std::int64_t drawn, Id covered) const;

    // Once it is written.
    void note(const Counter& written) const;

  private:
    Generator& generator_;
    Micros now_;
    Lsn confirmed_;
    RecordedLimits::Entry earlier_;
};

// Makes the skips that are owed, or else one. Returns the new counter.
Id skip_by_hand(Generator& generator);

// Forgets what idgen.health has warned of.
void clear_doubts(Generator& generator);

}  // namespace idgen
