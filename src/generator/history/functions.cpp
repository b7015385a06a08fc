// The SQL functions that look at, and act on, what a generator's counter has been through.
#include "generator/binding/binding.h"
#include "generator/binding/call_site.h"
#include "generator/counter/reservation.h"
#include "generator/counter/status.h"
#include "generator/definition/catalog.h"
#include "generator/history/assessment.h"
#include "generator/history/skip.h"
#include "generator/history/stamping.h"
#include "generator/history/standbys.h"
#include "server/clock.h"

namespace idgen {
namespace {

Datum doubt_names(const Stamp& stamp) {
    static constexpr std::array<std::pair<Stamp::Doubt, const char*>, 6> kNames = {{
        {Stamp::kBaseBackup, "base backup"},
        {Stamp::kPointInTime, "point in time"},
        {Stamp::kSetByAnother, "setval"},
        {Stamp::kTemplate, "template"},
        {Stamp::kCopy, "copy"},
        {Stamp::kShortened, "shortened"},
    }};
    std::array<Datum, kNames.size() + 1> names{};
    int count = 0;
    for (const auto& [doubt, name] : kNames) {
        if ((stamp.doubts & doubt) != 0) {
            names[count++] = text_datum(name);
        }
    }
    if (stamp.skips_owed > 0) {
        names[count++] = text_datum("no skip");
    }
    return PointerGetDatum(construct_array(names.data(), count, TEXTOID, -1, false, TYPALIGN_INT));
}

// With idgen.wait_for_slots, no ID beyond the gap is handed out.
bool is_beyond_gap(StateKey key, const Counter& found, const Gap& gap, Micros now) {
    if (RecoveryInProgress() || !skips_by_itself(gap) || waits_for_slots() || !found.is_called) {
        return false;
    }
    const Lsn confirmed = confirmed_position();
    if (confirmed >= found.lsn) {
        return false;
    }
    // Without a state, nothing has been drawn since the server started.
    bool is_beyond = false;
    const bool has_ring = !is_users_sequence(key.counter);
    inspect_state(key, [&](const SharedState& state) {
        const Id drawn = has_ring ? state.supply.cursor.load() : found.value();
        is_beyond = drawn > reach_of_standby(state, gap, confirmed, wall_clock(), now);
    });
    return is_beyond;
}

Gap gap_of(ObjectName object, Oid counter) {
    const std::optional<Definition> definition = valid_definition(object, counter);
    return definition ? generator_kind(object.kind).gap(*definition) : Gap();
}

Column column_if(bool condition, Datum value) {
    return condition ? Column(value) : Column();
}

}  // namespace

IDGEN_FUNCTION(idgen_failover_state) {
    const ObjectName object = object_argument(fcinfo, 0);
    const Oid counter = lock_to_inspect(object);
    if (!OidIsValid(counter)) {
        PG_RETURN_NULL();
    }
    Gap gap = gap_of(object, counter);
    const Micros now = generator_kind(object.kind).time_of_day();
    const StateKey key = state_key(counter);
    const Counter found = read_counter(counter);

    const Assessment assessment = assess(found, key, read_origin(), gap, now);
    Stamp last = found.stamp.value_or(Stamp{});
    refresh_ceiling(last, counter, gap);
    const std::int64_t size = gap.size(assessment.from);
    const bool may_see = may_see_position(counter);
    const bool shows_skip = may_see && last.skipped_at != 0;
    const bool is_beyond = is_beyond_gap(key, found, gap, now);
    UnlockRelationOid(counter, AccessShareLock);

    return form_row(
        result_row_type(fcinfo),
        {column_if(may_see && gap.is_needed() && !gap.is_time(), Int64GetDatum(size)),
         column_if(gap.is_time(), interval_datum(size)),
         column_if(shows_skip, TimestampTzGetDatum(to_timestamp(last.skipped_at))),
         column_if(shows_skip, Int64GetDatum(last.skipped_from)),
         column_if(shows_skip, Int64GetDatum(last.skipped_to)),
         column_if(may_see, Int64GetDatum(assessment.value)), BoolGetDatum(assessment.has_gap),
         BoolGetDatum(gap.is_needed() && !gap.is_off()), doubt_names(assessment.stamp),
         BoolGetDatum(is_beyond)});
}

// Binding makes a skip that is due, and then that is the one which was asked for.
IDGEN_FUNCTION(idgen_skip_gap) {
    Generator& generator = find_generator(object_argument(fcinfo, 0));
    bind_to_advance(generator);
    begin_reservation(generator);
    const Id past =
        PG_GETARG_BOOL(2) ? read_counter(generator.key.counter).value() : skip_by_hand(generator);
    end_reservation_durably(generator);
    unbind_after_advance(generator);
    PG_RETURN_INT64(past);
}

IDGEN_FUNCTION(idgen_clear_doubts) {
    Generator& generator = find_generator(object_argument(fcinfo, 0));
    bind_to_advance(generator);
    begin_reservation(generator);
    clear_doubts(generator);
    end_reservation_durably(generator);
    unbind_after_advance(generator);
    PG_RETURN_VOID();
}

// For the extension's scripts: it would make a counter forget a skip that is due.
IDGEN_FUNCTION(idgen_stamp_counter) {
    if (!creating_extension) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("counters are stamped only when pg_idgen is installed or updated"));
    }
    const ObjectName object = object_argument(fcinfo, 0);
    if (const Oid counter = lock_to_inspect(object); OidIsValid(counter)) {
        give_first_stamp(counter, gap_of(object, counter));
        UnlockRelationOid(counter, AccessShareLock);
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
