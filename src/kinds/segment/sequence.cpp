#include "kinds/segment/sequence.h"

#include "citus/cluster.h"
#include "citus/sequence_part.h"
#include "generator/binding/binding.h"
#include "generator/binding/call_site.h"
#include "generator/counter/durability.h"
#include "generator/counter/reservation.h"
#include "generator/history/skip.h"
#include "generator/history/standbys.h"
#include "generator/settled/settled.h"

namespace idgen {
namespace {

// nextval() looks whether a checkpoint has begun since the page's last record, and only then marks
// the page as dirty. A checkpoint that begins between the two may not write the page, and recovery
// from it would not replay that record. So we look again, now that the page is dirty.
bool is_replayed_after_crash(Lsn record) {
    return record > GetRedoRecPtr();
}

// A value that nextval() has given is covered by the sequence's last record, whoever wrote that.
// An earlier record is not enough, even if it reaches further: nextval()'s first record after a
// checkpoint reaches only 32 values ahead, and recovery ends with the last one that it finds.
bool is_covered_by_seen_record(const Sequence& sequence) {
    return sequence.seen.is_unchanged() && is_replayed_after_crash(sequence.seen.lsn());
}

pg_noinline void wait_until_safe(Sequence& sequence, Id value) {
    if (value < 0) {
        refuse_negative(sequence.object);
    }
    sequence.safe = kNoId;
    if (!is_covered_by_seen_record(sequence)) {
        follow_counter(sequence);
    }
    SharedState& state = *sequence.state;
    await_durable(with_lock(state, [&] { return state.supply.reserved_lsn; }));
    sequence.safe = await_standbys(sequence, value);
}

void require_order(const Definition& definition) {
    const Oid sequence = definition.object().relation;
    const FormData_pg_sequence options = sequence_options(sequence);
    const bool is_unlogged = get_rel_persistence(sequence) == RELPERSISTENCE_UNLOGGED;
    const char* obstacle = options.seqcache > 1
                               ? "Its CACHE is above 1, so connections keep values for later."
                           : is_unlogged      ? "It is unlogged, so a crash starts it again."
                           : options.seqcycle ? "It cycles."
                           : options.seqincrement < 0     ? "It descends."
                           : !is_users_sequence(sequence) ? "It is the counter of a generator."
                                                          : nullptr;
    if (obstacle != nullptr) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot tell which IDs of %s are settled", describe(definition.object())),
                errdetail_internal("%s", obstacle));
    }
}

}  // namespace

const char* find_obstacle(const FormData_pg_sequence& options) {
    if (get_rel_namespace(options.seqrelid) == get_namespace_oid(kSchema, false)) {
        return "It is in schema idgen, among the counters of generators.";
    }
    if (options.seqcycle) {
        return "It cycles, so its values would repeat.";
    }
    if (options.seqincrement < 0) {
        return "It descends, and IDs only rise.";
    }
    return options.seqmax < 0 ? "Its values are negative." : nullptr;
}

void refuse_sequence(ObjectName object, const char* obstacle) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot draw from %s with segment_nextval()", describe(object)),
            errdetail_internal("%s", obstacle), errhint("Use nextval()."));
}

void refuse_negative(ObjectName object) {
    refuse_sequence(object, "Its next value is negative.");
}

Definition describe_sequence(const GeneratorKind& kind, Oid sequence) {
    const FormData_pg_sequence options = sequence_options(sequence);
    Definition definition(kind, qualified_name(sequence), sequence);
    const auto set = [&](const char* option, std::int64_t value) {
        definition.set(definition.option(option), Int64GetDatum(value));
    };
    set("step", 1);
    set("start", std::max<Id>(options.seqmin, 0));
    set("max_value", std::max<Id>(options.seqmax, 0));
    set("delta", std::max<std::int64_t>(options.seqincrement, 1));
    return definition;
}

void Sequence::load(const Definition& /*definition*/) {
    options = sequence_options(key.counter);
    is_on_citus = citus::local_group().has_value();
    if (const char* obstacle = find_obstacle(options)) {
        refuse_sequence(object, obstacle);
    }
}

// It forgets what its user has asked it to, as by a rollback of ALTER SEQUENCE.
void Sequence::check_storage(Relation /*counter*/) const {}

bool Sequence::is_news(const Counter& found) const {
    return !found.stamp ||
           (found.is_logged() &&
            (found.lsn > with_lock(*state, [&] { return state->supply.reserved_lsn; }) ||
             !is_replayed_after_crash(found.lsn)));
}

void Sequence::catch_up(const Counter& found) {
    const Assessment assessment = plan_resumption(*this, found, kNoId);
    store(assessment.stamp,
          assessment.value != assessment.from ? std::optional(assessment.value) : std::nullopt);
}

// A skip that begins at one of the sequence's values also ends at one.
Id Sequence::high_water(const Counter& found) const {
    return found.last_value;
}

void Sequence::move_past(Id past, bool /*force*/) {
    const Counter found = read_counter(key.counter);
    if (found.last_value < 0) {
        refuse_negative(object);
    }
    if (past >= found.last_value) {
        store(*found.stamp, std::min(past, options.seqmax));
    }
}

// Anybody may call nextval() or setval() until we have the buffer's lock, so all that depends on
// the sequence's value is worked out under it.
void Sequence::store(const Stamp& stamp, std::optional<Id> past) {
    Assert(is_reserving(key.counter));
    const std::int64_t increment = options.seqincrement;
    const NextRecord record(*this);
    const Counter written = update_counter(key.counter, [&](Counter& counter) {
        Id& last = counter.last_value;
        // Whoever drew them: another copy of this server would have the same callers.
        const Id drawn = stamp.written >= 0 && last > stamp.written ? last - stamp.written : 0;
        if (past && last >= 0 && *past >= last) {
            last = Range{last, *past, increment}.at_or_below(*past);
            counter.is_called = true;
        }
        if (counter.is_called && last >= 0 && counter.is_logged()) {
            // The gap is at most a small part of what is left, and so then is a crash's loss.
            const std::int64_t at_most = std::max(gap.size(last) / 4, LogAhead::kLeast);
            counter.log_count = state->sequence.next(
                last, increment, std::min(at_most, (options.seqmax - last) / increment));
            counter.logged_to = last + counter.log_count * increment;
        }
        counter.stamp = stamp;
        counter.stamp->is_only_protected = is_drawn_from ? 0 : stamp.is_only_protected;
        counter.stamp->written = counter.is_called ? last : Stamp::kNeverUsed;
        record.complete(*counter.stamp, drawn, counter.logged_to.value_or(last));
        return true;
    });
    record.note(written);
    with_lock(*state, [&] { state->supply.reserved_lsn = written.lsn; });
}

IDGEN_FUNCTION(sequence_settled) {
    return settled_id(Kind::kSequence, fcinfo, require_order);
}

IDGEN_FUNCTION(segment_nextval) {
    auto& sequence = static_cast<Sequence&>(call_generator(Kind::kSequence, fcinfo));
    if (unlikely(!sequence.is_bound())) {
        sequence.is_drawn_from = true;
        load_generator(sequence);
        // In each transaction, since a node's group changes without a word to its sequences.
        if (sequence.is_on_citus) {
            citus::require_own_part(sequence.options);
        }
        bind_to_draw(sequence);
    }
    // Binding has checked the caller's right.
    const Id value = nextval_internal(sequence.key.counter, false);
    if (unlikely(value < 0 || value > sequence.safe || !is_covered_by_seen_record(sequence))) {
        wait_until_safe(sequence, value);
    }
    PG_RETURN_INT64(value);
}

}  // namespace idgen
