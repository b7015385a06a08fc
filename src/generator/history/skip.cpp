#include "generator/history/skip.h"

#include "generator/history/standbys.h"

namespace idgen {
namespace {

void log_skip(const Generator& generator, const Stamp& stamp) {
    ereport(LOG,
            errmsg("%s skipped from %s to %s", describe(generator.object),
                   decimal(stamp.skipped_from), decimal(stamp.skipped_to)),
            errdetail("Reservations up to there may have been lost with the WAL."),
            errhidestmt(true));
}

}  // namespace

// The skip and the stamp that tells of it are one WAL record. A crash before that record is flushed
// leaves the old stamp, so the skip is found due again; a crash after it finds the skip made. No ID
// leaves in between, since every later draw waits for this record or for one after it.
Assessment plan_resumption(Generator& generator, const Counter& found, Id at_least) {
    note_limit(*generator.state, found, confirmed_position());
    Assessment assessment = assess(found, generator.key);
    assessment.value = std::max(assessment.value, at_least);
    if (assessment.make_due_skips(generator.gap,
                                  generator_kind(generator.object.kind).time_of_day())) {
        log_skip(generator, assessment.stamp);
    }
    return assessment;
}

Id skip_by_hand(Generator& generator) {
    const Counter found = read_counter(generator.key.counter);
    Assessment assessment{generator.high_water(found), *found.stamp};
    Stamp& stamp = assessment.stamp;
    assessment.skip(generator.gap, std::max(stamp.skips_owed, 1U),
                    generator_kind(generator.object.kind).time_of_day());
    stamp.skips_owed = 0;
    generator.store(stamp, assessment.value);
    log_skip(generator, stamp);
    return assessment.value;
}

void clear_doubts(Generator& generator) {
    Stamp stamp = *read_counter(generator.key.counter).stamp;
    stamp.doubts = 0;
    stamp.skips_owed = 0;
    generator.store(stamp, std::nullopt);
}

}  // namespace idgen
