#include "generator/history/skip.h"

#include "generator/history/standbys.h"
#include "server/clock.h"

namespace idgen {
namespace {

void log_skip(const Generator& generator, const Stamp& stamp) {
    ereport(LOG,
            errmsg("%s skipped from %s to %s", describe(generator.object),
                   decimal(stamp.skipped_from), decimal(stamp.skipped_to)),
            errdetail("Another copy of this server may have handed out IDs up to there."),
            errhidestmt(true));
}

void note_record(Generator& generator, Lsn lsn, Id value, const Record& record, Lsn confirmed) {
    const Reach reach = Reach::of(generator.gap, value, record);
    with_lock(*generator.state, [&] { generator.state->limits.add(lsn, reach, confirmed); });
}

// Tells the shared state how far a standby would skip that has the record which we found.
void note_found(Generator& generator, const Counter& found, const Stamp& next) {
    const Stamp& stamp = *found.stamp;
    const Lsn confirmed = confirmed_position();
    Record record = stamp.record();
    // A generator's first record comes before its columns, so it leaves the limit to the standby.
    if (stamp.limit == kNoId && stamp.written == Stamp::kNeverUsed) {
        record.limit = limit_for(generator.gap, found.value());
    }
    if (stamp.earlier_lsn != 0 && next.server_start != stamp.server_start &&
        count_takeovers(stamp.server(), next.server()) == 0) {
        Record earlier = record;
        earlier.limit = stamp.earlier_limit;
        earlier.daily_use = 0;  // it may have been lower then
        note_record(generator, stamp.earlier_lsn, found.value(), earlier, confirmed);
    }
    note_record(generator, found.lsn, found.value(), record, confirmed);
}

}  // namespace

// The skip and the stamp that tells of it are one WAL record. A crash before that record is flushed
// leaves the old stamp, so the skip is found due again; a crash after it finds the skip made. No ID
// leaves in between, since every later draw waits for this record or for one after it.
Assessment plan_resumption(Generator& generator, const Counter& found, Id at_least) {
    const Micros now = generator_kind(generator.object.kind).time_of_day();
    Assessment assessment =
        assess(found, generator.key, notice_origin(), generator.gap, now, at_least);
    Stamp& stamp = assessment.stamp;
    if (stamp.ceiling == 0 || !stamp.use.is_current(wall_clock())) {
        refresh_ceiling(stamp, generator.key.counter, generator.gap);
    }
    if (found.stamp) {
        note_found(generator, found, stamp);
    }
    generator.state->checked_node.store(0, std::memory_order_relaxed);
    if (assessment.value != assessment.from) {
        log_skip(generator, stamp);
    }
    return assessment;
}

void begin_day(Generator& generator, Stamp stamp) {
    refresh_ceiling(stamp, generator.key.counter, generator.gap);
    generator.store(stamp, std::nullopt);
}

NextRecord::NextRecord(Generator& generator)
    : generator_(generator),
      now_(wall_clock()),
      confirmed_(confirmed_position()),
      earlier_(with_lock(*generator.state, [&] {
          const RecordedLimits& limits = generator.state->limits;
          return limits.at(std::max(confirmed_, limits.oldest().lsn));
      })) {}

void NextRecord::complete(Stamp& stamp, std::int64_t drawn, Id covered) const {
    stamp.use.add(drawn / generator_.gap.stride(), now_);
    stamp.written_at = now_;
    stamp.limit = limit_for(generator_.gap, covered);
    stamp.earlier_lsn = earlier_.lsn;
    stamp.earlier_limit = earlier_.limit;
}

void NextRecord::note(const Counter& written) const {
    note_record(generator_, written.lsn, written.value(), written.stamp->record(), confirmed_);
}

Id skip_by_hand(Generator& generator) {
    const Counter found = read_counter(generator.key.counter);
    Stamp stamp = *found.stamp;
    refresh_ceiling(stamp, generator.key.counter, generator.gap);
    Evidence evidence;
    evidence.value = generator.high_water(found);
    evidence.takeovers = std::max(std::exchange(stamp.skips_owed, 0), 1U);
    evidence.now = generator_kind(generator.object.kind).time_of_day();
    const Id value = decide(evidence, generator.gap).value;
    note_skip(stamp, evidence.value, value, evidence.now);
    generator.store(stamp, value);
    log_skip(generator, stamp);
    return value;
}

void clear_doubts(Generator& generator) {
    Stamp stamp = *read_counter(generator.key.counter).stamp;
    stamp.doubts = 0;
    stamp.skips_owed = 0;
    generator.store(stamp, std::nullopt);
}

}  // namespace idgen
