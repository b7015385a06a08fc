#include "generator/history/assessment.h"

#include "catalog/narrow_columns.h"
#include "generator/history/lineage.h"
#include "server/clock.h"

namespace idgen {
namespace {

bool auto_skip = true;

// For the warning alone. Anybody who may draw may also call nextval(), which logs 32 values ahead.
bool looks_raised_by_setval(const Counter& found) {
    constexpr Id kLoggedAhead = 33;
    return found.is_called && found.stamp->written >= 0 &&
           found.value() - found.stamp->written > kLoggedAhead;
}

// Fills in what the counter itself says. Returns the doubts that come of it.
std::uint8_t examine_stamped(const Counter& found, StateKey key, bool is_ours, Evidence& evidence) {
    const Stamp& stamp = *found.stamp;
    std::uint8_t doubts = stamp.database != key.database && found.is_called ? Stamp::kTemplate : 0;
    evidence.record = stamp.record();
    const bool is_rewritten = stamp.file != key.file;
    if (is_ours && found.is_called && stamp.written == Stamp::kNeverUsed) {
        // Its use has no record: a restore has set a counter that migrations had made.
        evidence.takeovers = 1;
        doubts |= Stamp::kSetByAnother;
    } else if (is_ours && looks_raised_by_setval(found)) {
        doubts |= Stamp::kSetByAnother;
    } else if (is_ours && !is_rewritten) {
        evidence.value = std::max(evidence.value, stamp.written);
    }
    // ALTER SEQUENCE is obeyed, and on a user's sequence so is a setval() back. The limit was for
    // the sequence as it was before, and the next draw would have recorded another.
    if (is_rewritten || evidence.value < stamp.written) {
        evidence.record->limit = kNoId;
    }
    return doubts;
}

// TRUNCATE ... RESTART IDENTITY on a promoted server asks for the first value. A restart that came
// before the promotion does not count, since the old primary may have drawn after it.
bool was_restarted_here(const Counter& found, StateKey key) {
    return found.stamp && found.stamp->file != key.file && found.stamp->written >= 0 &&
           !found.is_called && found.stamp->timeline < present_server().timeline &&
           takeovers_since(found.lsn) == 0;
}

}  // namespace

void define_skip_setting() {
    DefineCustomBoolVariable("idgen.auto_skip",
                             "Makes each generator skip its gap after a promotion or a restore.",
                             nullptr, &auto_skip, true, PGC_SIGHUP, 0, nullptr, nullptr, nullptr);
}

Assessment assess(const Counter& found, StateKey key, const Origin& origin, Gap& gap, Micros now,
                  Id at_least) {
    const bool is_ours = !is_users_sequence(key.counter);
    Stamp stamp = found.stamp.value_or(Stamp{});
    Evidence evidence;
    evidence.value = found.value();
    if (found.stamp) {
        stamp.doubts |= examine_stamped(found, key, is_ours, evidence);
    } else {
        stamp.was_unstamped = 1;
        stamp.is_only_protected = !is_ours && origin.protects_sequences ? 1 : 0;
        evidence.takeovers = is_ours && found.is_called ? 1 : 0;
    }
    const Id unskipped = evidence.value = std::max(evidence.value, at_least);
    gap.set_ceiling(stamp.ceiling > 0 ? stamp.ceiling : kMaxId);
    if (RecoveryInProgress()) {
        return {unskipped, unskipped, stamp, false};
    }

    if (origin.is_due(key.counter, found.stamp)) {
        // A new sequence, and one in a dump of a schema, are unused too. But an unused counter of
        // ours has had its stamp since its creation, unless a dump or pg_upgrade took that away.
        const bool counts = found.is_called || (origin.takeovers > 0 && (is_ours || found.stamp));
        evidence.takeovers =
            std::max({evidence.takeovers, counts ? 1U : 0U, origin.takeovers_of(found)});
        if (!is_ours && origin.needs_sweep()) {
            evidence.takeovers = std::max({evidence.takeovers, origin.takeovers, 1U});
        }
        stamp.doubts |= origin.is_from_dump && found.is_called ? Stamp::kSetByAnother : 0;
    } else if (!found.stamp && evidence.takeovers > 0) {
        stamp.doubts |= Stamp::kSetByAnother;
    }
    if (found.stamp) {
        stamp.doubts |= doubt_about(stamp.server());
    } else {
        // What took its stamp away is one takeover, and any that came later add to it.
        const std::uint32_t unstamping = is_ours && found.is_called ? 1 : 0;
        evidence.takeovers = std::max(evidence.takeovers, unstamping + takeovers_since(found.lsn));
    }
    evidence.server = present_server();
    evidence.server_start = server_start();
    evidence.now = now;
    evidence.is_skipping_on = auto_skip;
    if (!is_ours) {
        // A skip that begins at one of a sequence's values also ends at one.
        evidence.value = found.last_value;
    }

    Decision decision{evidence.value};
    if (is_ours || (found.last_value >= 0 && !was_restarted_here(found, key))) {
        decision = decide(evidence, gap);
    }
    // Looking at the columns takes a pass over the catalog, so it is done only where it matters.
    if (decision.takeovers > 0 || decision.value != evidence.value) {
        refresh_ceiling(stamp, key.counter, gap);
        decision = decide(evidence, gap);
    }
    const bool is_skip = decision.value != evidence.value;
    if (is_skip) {
        note_skip(stamp, evidence.value, decision.value, now);
    }
    stamp.skips_owed += decision.is_owed ? decision.takeovers : 0;
    stamp.doubts |= decision.is_shortened ? Stamp::kShortened : 0;
    stamp.doubts = gap.is_needed() ? stamp.doubts : 0;
    stamp.era = origin.era;
    stamp.copies = origin.copies;
    stamp.server_start = evidence.server_start;
    return {unskipped, is_skip ? decision.value : unskipped, present_stamp(key, stamp),
            decision.takeovers > 0 && !decision.is_owed};
}

void refresh_ceiling(Stamp& stamp, Oid counter, Gap& gap) {
    const bool matters = gap.is_needed() && !gap.is_time();
    stamp.ceiling = matters ? ceiling_of_columns(counter, read_counter(counter).value()) : kMaxId;
    gap.set_ceiling(stamp.ceiling);
}

void note_skip(Stamp& stamp, Id from, Id to, Micros now) {
    stamp.skipped_at = now;
    stamp.skipped_from = from;
    stamp.skipped_to = to;
}

Stamp present_stamp(StateKey key, Stamp stamp) {
    const Server server = present_server();
    stamp.system = server.system;
    stamp.directory = server.directory;
    stamp.backup = server.backup;
    stamp.timeline = server.timeline;
    stamp.database = key.database;
    stamp.file = key.file;
    return stamp;
}

Id limit_for(const Gap& gap, Id value) {
    return skips_by_itself(gap) ? gap.past(value) : value;
}

bool is_skipping_on() {
    return auto_skip;
}

bool skips_by_itself(const Gap& gap) {
    return auto_skip && gap.is_needed() && !gap.is_off();
}

}  // namespace idgen
