#include "generator/history/protected.h"

#include "catalog/narrow_columns.h"
#include "core/history/plain_skip.h"
#include "generator/counter/advance.h"
#include "generator/counter/durability.h"
#include "generator/counter/status.h"
#include "generator/definition/catalog.h"
#include "generator/history/assessment.h"
#include "server/clock.h"

namespace idgen {
namespace {

List* protectable_sequences() {
    List* sequences = NIL;
    Relation catalog = table_open(SequenceRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        CHECK_FOR_INTERRUPTS();
        if (const auto* options = reinterpret_cast<Form_pg_sequence>(GETSTRUCT(row));
            is_protectable(*options)) {
            sequences = lappend_oid(sequences, options->seqrelid);
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return sequences;
}

// Calls `visit` with its options and its counter, unless it is gone. The lock is released at once,
// so any number of sequences fit the lock table.
template <typename Visit>
void visit_any_sequence(Oid sequence, LOCKMODE lock, Visit visit) {
    LockRelationOid(sequence, lock);
    if (get_rel_relkind(sequence) == RELKIND_SEQUENCE) {
        visit(sequence_options(sequence), read_counter(sequence));
    }
    UnlockRelationOid(sequence, lock);
}

// The same, if it is still protectable.
template <typename Visit>
void visit_sequence(Oid sequence, LOCKMODE lock, Visit visit) {
    visit_any_sequence(sequence, lock,
                       [&](const FormData_pg_sequence& options, const Counter& found) {
                           if (is_protectable(options)) {
                               visit(options, found);
                           }
                       });
}

PlainSequence describe_plain(const FormData_pg_sequence& options) {
    const Id highest = ceiling_of_plain_columns(options.seqrelid, 0);
    return {options.seqincrement, options.seqstart,
            options.seqincrement > 0 ? std::min(options.seqmax, highest)
                                     : std::max(options.seqmin, -highest - 1)};
}

std::uint32_t takeovers_due(const Origin& origin, Oid sequence, const Counter& found) {
    const bool is_due = origin.needs_sweep() && origin.is_due(sequence, found.stamp);
    return is_due ? std::max({origin.takeovers, origin.takeovers_of(found), 1U}) : 0;
}

// Where a sequence that descends or is negative belongs.
Id plain_position(const Origin& origin, const FormData_pg_sequence& options, const Counter& found,
                  std::uint32_t at_least = 0) {
    const std::uint32_t due = is_skipping_on() ? takeovers_due(origin, options.seqrelid, found) : 0;
    return skip_plain(describe_plain(options), found.last_value, std::max(due, at_least));
}

// In the direction in which it runs, and only to one of its own values. With a stamp, it does
// nothing unless the sequence still has the one that was found: somebody else has then made the
// skip.
Lsn move_sequence(const FormData_pg_sequence& options, const Counter& found, std::optional<Id> past,
                  std::optional<Stamp> stamp) {
    return update_counter(
               options.seqrelid,
               [&](Counter& counter) {
                   if (stamp && counter.stamp != found.stamp) {
                       return false;
                   }
                   const PlainSequence whole{
                       options.seqincrement, options.seqstart,
                       options.seqincrement > 0 ? options.seqmax : options.seqmin};
                   if (const auto value =
                           past ? move_plain(whole, counter.last_value, *past) : std::nullopt) {
                       counter.last_value = *value;
                       counter.is_called = true;
                   }
                   if (stamp) {
                       counter.stamp = stamp;
                       counter.stamp->written =
                           counter.is_called ? counter.last_value : Stamp::kNeverUsed;
                       counter.stamp->limit = kNoId;
                   }
                   return true;
               })
        .lsn;
}

void sweep_one(const Origin& origin, const FormData_pg_sequence& options, const Counter& found) {
    const Oid sequence = options.seqrelid;
    if (found.stamp ? found.stamp->era == origin.era : sequence > origin.last_sequence) {
        return;
    }
    const StateKey key = state_key(sequence);
    if (is_generator_like(options, found)) {
        Gap gap = generator_kind(Kind::kSequence)
                      .gap(read_definition({Kind::kSequence, {}, sequence}, sequence));
        Assessment assessment = assess(found, key, origin, gap, wall_clock());
        assessment.stamp.written_at = wall_clock();
        const bool is_skip = assessment.value != assessment.from;
        move_sequence(options, found, is_skip ? std::optional(assessment.value) : std::nullopt,
                      assessment.stamp);
        return;
    }
    Stamp stamp = present_stamp(key, Stamp{});
    stamp.era = origin.era;
    stamp.copies = origin.copies;
    stamp.is_only_protected = 1;
    const Id position = plain_position(origin, options, found);
    move_sequence(options, found,
                  position != found.last_value ? std::optional(position) : std::nullopt, stamp);
}

}  // namespace

bool is_protectable(const FormData_pg_sequence& options) {
    const Oid sequence = options.seqrelid;
    return !options.seqcycle && get_rel_persistence(sequence) == RELPERSISTENCE_PERMANENT &&
           is_users_sequence(sequence) &&
           !OidIsValid(getExtensionOfObject(RelationRelationId, sequence));
}

// The records need no flush. Whatever depends on them is logged after them: the next nextval() logs
// anew, and so does the origin.
void sweep_sequences() {
    const Origin origin = notice_origin();
    if (!origin.needs_sweep()) {
        return;
    }
    MemoryContext work =
        AllocSetContextCreate(CurrentMemoryContext, "pg_idgen sweep", ALLOCSET_DEFAULT_SIZES);
    const List* sequences = protectable_sequences();
    MemoryContext caller = MemoryContextSwitchTo(work);
    for (int i = 0; i < list_length(sequences); ++i) {
        CHECK_FOR_INTERRUPTS();
        visit_sequence(list_nth_oid(sequences, i), RowExclusiveLock,
                       [&](const FormData_pg_sequence& options, const Counter& found) {
                           sweep_one(origin, options, found);
                       });
        MemoryContextReset(work);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    record_sweep(origin.era);
    ereport(LOG, errmsg("the %d protected sequences have skipped ahead", list_length(sequences)),
            errhidestmt(true));
}

// The protected sequences that are no generators, each with its position.
IDGEN_FUNCTION(idgen_other_protected_sequences) {
    const ResultSet result(fcinfo);
    const Origin origin = read_origin();
    const List* sequences = origin.protects_sequences ? protectable_sequences() : NIL;
    for (int i = 0; i < list_length(sequences); ++i) {
        const Oid sequence = list_nth_oid(sequences, i);
        visit_sequence(
            sequence, AccessShareLock,
            [&](const FormData_pg_sequence& options, const Counter& found) {
                if (!is_generator_like(options, found)) {
                    result.add({text_datum(qualified_name(sequence)), ObjectIdGetDatum(sequence),
                                may_see_position(sequence)
                                    ? Column(Int64GetDatum(plain_position(origin, options, found)))
                                    : Column()});
                }
            });
    }
    return 0;
}

// Moves a plain sequence to a value, or with NULL by its gap. A gap that is due counts as that one.
IDGEN_FUNCTION(idgen_move_other_sequence) {
    const ObjectName object{
        Kind::kSequence, {}, DatumGetObjectId(required_argument(fcinfo, 0, "sequence"))};
    PreventCommandIfReadOnly("moving a sequence");
    if (!OidIsValid(find_object(object, NoLock))) {
        report_missing(object);
    }
    if (!may_advance(object.relation)) {
        report_not_owner(object);
    }
    if (!is_users_sequence(object.relation) ||
        isOtherTempNamespace(get_rel_namespace(object.relation))) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("%s is a counter, or belongs to another session", describe(object)));
    }
    const Origin origin = notice_origin();
    Lsn lsn = 0;
    Id position = 0;
    visit_any_sequence(object.relation, RowExclusiveLock,
                       [&](const FormData_pg_sequence& options, const Counter& found) {
                           position = PG_ARGISNULL(1) ? plain_position(origin, options, found, 1)
                                                      : PG_GETARG_INT64(1);
                           if (origin.needs_sweep() && is_protectable(options)) {
                               sweep_one(origin, options, found);
                           }
                           lsn = move_sequence(options, found, position, std::nullopt);
                       });
    await_durable(lsn);
    PG_RETURN_INT64(position);
}

}  // namespace idgen
