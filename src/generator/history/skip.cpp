#include "generator/history/skip.h"

#include "generator/counter/writing.h"
#include "generator/history/assessment.h"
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
void catch_up_with_counter(Generator& generator, const Counter& found) {
    SharedState& state = *generator.state;
    Supply& supply = state.supply;
    if (generator.is_users_sequence()) {
        // Its user may have set it back, and the shared state has to follow before we compare the
        // two. We give it the log position 0, which is older than any page. If a cancel or an
        // error then stops us before the skip is written, is_news() still holds for the next
        // caller, who begins again. Only the end of this function stores the real position.
        with_lock(state, [&] { supply.restart_at(found.value(), 0); });
    }
    const Id known = reserved_value(state);
    const Lsn confirmed = confirmed_position();
    note_limit(state, found, confirmed);

    Assessment assessment = assess(found, generator.key);
    // A setval() may have taken the counter below IDs that this server has handed out. The cursor
    // keeps them from repeating now, but after a crash it would begin at the counter. So we put
    // the counter back where we left it.
    assessment.value = std::max(assessment.value, known);
    const bool has_skipped = assessment.make_due_skips(
        generator.gap, generator_kind(generator.object.kind).time_of_day());
    const Id value = assessment.value;
    Counter counter = found;
    if (value != found.value() || assessment.stamp != found.stamp ||
        (found.is_called && found.stamp->written != value && !generator.is_users_sequence())) {
        counter = write_counter(generator, value, &assessment.stamp);
        note_limit(state, counter, confirmed);
    }

    with_lock(state, [&] {
        if (value - generator.counter_slack > known) {
            supply.resume_at(value, counter.lsn);
            return;
        }
        supply.note_counter(value, counter.lsn);
        if (found.value() <= known) {
            supply.ring.set_positions(counter.lsn);
            // A restore has brought rows up to its value, and the ring may still hold their IDs.
            if (found.value() > supply.cursor.load()) {
                supply.resume_at(value, counter.lsn);
            }
            supply.floor.raise(found.value());
        }
    });
    if (has_skipped) {
        log_skip(generator, assessment.stamp);
    }
}

Id skip_by_hand(Generator& generator) {
    SharedState& state = *generator.state;
    const Counter found = read_counter(generator.key.counter);
    const Id high_water = with_lock(state, [&] { return state.supply.high_water(); });
    Assessment assessment{generator.is_users_sequence()
                              ? std::max(found.last_value, reserved_value(state))
                              : high_water,
                          *found.stamp};
    Stamp& stamp = assessment.stamp;
    assessment.skip(generator.gap, std::max(stamp.skips_owed, 1U),
                    generator_kind(generator.object.kind).time_of_day());
    stamp.skips_owed = 0;
    const Counter counter = write_counter(generator, assessment.value, &stamp);
    note_limit(state, counter, confirmed_position());
    with_lock(state, [&] { state.supply.resume_at(assessment.value, counter.lsn); });
    log_skip(generator, stamp);
    return assessment.value;
}

void clear_doubts(Generator& generator) {
    Stamp stamp = *read_counter(generator.key.counter).stamp;
    stamp.doubts = 0;
    stamp.skips_owed = 0;
    rewrite_counter(generator, &stamp);
}

}  // namespace idgen
