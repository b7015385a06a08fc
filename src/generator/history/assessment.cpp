#include "generator/history/assessment.h"

#include "catalog/object.h"

namespace idgen {
namespace {

bool auto_skip = true;

void note_change(Assessment& assessment, LineageChange change) {
    assessment.skips_due += change.count;
    if (change.cause == LineageChange::kBaseBackup) {
        assessment.stamp.doubts |= Stamp::kBaseBackup;
    } else if (change.cause == LineageChange::kPointInTime) {
        assessment.stamp.doubts |= Stamp::kPointInTime;
    }
}

// Anybody who may draw may also call nextval(), which logs 32 values ahead. That is no restore.
bool was_raised_by_setval(const Counter& found, Id written, Oid counter) {
    constexpr Id kLoggedAhead = 33;
    if (!found.is_called || written == Stamp::kUnknown) {
        return false;
    }
    if (written == Stamp::kNeverUsed) {
        return found.log_count == 0 ||
               found.last_value - sequence_options(counter).seqstart > kLoggedAhead;
    }
    return found.last_value - written > kLoggedAhead;
}

Assessment assess_stamped(const Counter& found, StateKey key) {
    const Stamp& stamp = *found.stamp;
    Assessment assessment{found.value(), stamp};
    note_change(assessment, change_since(Lineage{stamp.backup, stamp.timeline}));
    if (stamp.database != key.database && found.is_called) {
        assessment.stamp.doubts |= Stamp::kTemplate;
    }
    const bool is_ours = !is_users_sequence(key.counter);
    if (found.value() >= stamp.written) {
        if (is_ours && was_raised_by_setval(found, stamp.written, key.counter)) {
            assessment.stamp.doubts |= Stamp::kSetByAnother;
        }
    } else if (is_ours && stamp.file == key.file) {
        assessment.value = stamp.written;
    }
    // ALTER SEQUENCE is obeyed, and on a user's sequence so is a setval() back. The limit was for
    // the sequence as it was before, and the next draw would have recorded another.
    if (stamp.file != key.file || assessment.value < stamp.written) {
        assessment.stamp.limit = kNoId;
    }
    return assessment;
}

// Where pg_upgrade wrote the built-in counter, or nothing if the database did not come that way.
// Installing or updating the extension stamps that counter, and only pg_upgrade takes the stamp
// away.
std::optional<Lsn> pg_upgrade_position() {
    const Oid built_in = find_object({Kind::kSnowflake, kBuiltInName}, AccessShareLock);
    if (!OidIsValid(built_in)) {
        return std::nullopt;
    }
    const Counter counter = read_counter(built_in);
    UnlockRelationOid(built_in, AccessShareLock);
    const Lsn position = counter.stamp ? counter.stamp->pg_upgrade_lsn : counter.lsn;
    return !counter.stamp || position != 0 ? std::optional(position) : std::nullopt;
}

Assessment assess_unstamped(const Counter& found, StateKey key) {
    Assessment assessment{found.value(), Stamp{}};
    note_change(assessment, change_since(found.lsn));
    const bool is_ours = !is_users_sequence(key.counter);
    const std::optional<Lsn> upgrade = pg_upgrade_position();
    // A user's sequence may be newer. pg_upgrade sets all of a database's sequences one after the
    // other, and the server then begins a new segment of WAL.
    const auto segment = [](Lsn lsn) { return lsn / wal_segment_size; };
    if (upgrade && (is_ours || (found.lsn != 0 && segment(found.lsn) <= segment(*upgrade)))) {
        // The old cluster may have been promoted since the last draw, and nothing of that is left.
        ++assessment.skips_due;
        assessment.stamp.pg_upgrade_lsn = std::max<Lsn>(found.lsn, 1);
    } else if (is_ours && found.is_called) {
        assessment.stamp.doubts |= Stamp::kSetByAnother;
    }
    return assessment;
}

void make_present(Stamp& stamp, StateKey key) {
    if (!RecoveryInProgress()) {
        const Lineage lineage = present_lineage();
        stamp.timeline = lineage.timeline;
        stamp.backup = lineage.backup;
    }
    stamp.database = key.database;
    stamp.file = key.file;
}

}  // namespace

void define_skip_setting() {
    DefineCustomBoolVariable("idgen.auto_skip",
                             "Makes each generator skip its gap after a promotion or a restore.",
                             nullptr, &auto_skip, true, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
}

bool Assessment::make_due_skips(const Gap& gap, Micros now) {
    const Id before = value;
    // The definition that gave the recorded limit may have been lost, and have left a gap of 0.
    if (skips_due > 0 && auto_skip && gap.is_needed() && (!gap.is_off() || stamp.limit > value)) {
        skip(gap, skips_due, now);
    } else if (gap.is_needed()) {
        stamp.skips_owed += skips_due;
    } else {
        stamp.doubts = 0;
    }
    skips_due = 0;
    return value != before;
}

// A first promotion skips one gap, and that server draws within a gap of there. If its own standby
// is then promoted without having received the skip, it finds the counter as it was before both,
// and has to pass both gaps. Hence one gap for each timeline number that has gone by.
void Assessment::skip(const Gap& gap, std::uint32_t count, Micros now) {
    stamp.skipped_at = now;
    stamp.skipped_from = value;
    // The old primary kept to the recorded limit, which another definition may have given.
    value = std::max(gap.past(value, now), stamp.limit);
    while (--count > 0) {
        CHECK_FOR_INTERRUPTS();
        value = gap.past(value, now);
    }
    stamp.skipped_to = value;
}

Assessment assess(const Counter& found, StateKey key) {
    Assessment assessment = found.stamp ? assess_stamped(found, key) : assess_unstamped(found, key);
    make_present(assessment.stamp, key);
    // A skip that begins at one of a sequence's values also ends at one.
    if (assessment.skips_due > 0 && is_users_sequence(key.counter)) {
        assessment.value = std::max(found.last_value, kNoId);
        assessment.skips_due = found.last_value < 0 ? 0 : assessment.skips_due;
    }
    return assessment;
}

Stamp first_stamp(StateKey key, Id written) {
    Stamp stamp;
    stamp.written = written;
    make_present(stamp, key);
    return stamp;
}

Id limit_for(const Gap& gap, Id value) {
    return skips_by_itself(gap) ? gap.past(value) : value;
}

bool skips_by_itself(const Gap& gap) {
    return auto_skip && gap.is_needed() && !gap.is_off();
}

}  // namespace idgen
