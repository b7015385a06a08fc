// Which sequences are behind segment_nextval(), and letting go of one.
#include "catalog/column_defaults.h"
#include "generator/counter/status.h"
#include "generator/history/protected.h"
#include "kinds/segment/sequence.h"

namespace idgen {
namespace {

// A stamp shows that we have drawn from it. One that somebody is dropping is not waited for.
bool is_ours(const FormData_pg_sequence& options, bool protects) {
    const Oid sequence = options.seqrelid;
    if (!ConditionalLockRelationOid(sequence, AccessShareLock)) {
        return false;
    }
    bool is_found = false;
    if (get_rel_relkind(sequence) == RELKIND_SEQUENCE && is_readable(sequence)) {
        const Counter found = read_counter(sequence);
        is_found = (found.stamp && found.stamp->is_only_protected == 0) ||
                   (protects && is_generator_like(options, found) && is_protectable(options));
    }
    UnlockRelationOid(sequence, AccessShareLock);
    return is_found;
}

}  // namespace

IDGEN_FUNCTION(idgen_require_drawable) {
    const ObjectName object{Kind::kSequence, {}, PG_GETARG_OID(0)};
    const Oid sequence = lock_to_inspect(object);
    if (!OidIsValid(sequence)) {
        report_missing(object);
    }
    if (const char* obstacle = find_obstacle(sequence_options(sequence))) {
        refuse_sequence(object, obstacle);
    }
    if (may_see_position(sequence) && read_counter(sequence).last_value < 0) {
        refuse_negative(object);
    }
    UnlockRelationOid(sequence, AccessShareLock);
    PG_RETURN_VOID();
}

// The sequences that a default names, the others that we have drawn from, and those that are
// protected.
IDGEN_FUNCTION(idgen_sequences) {
    const ResultSet result(fcinfo);
    List* named = sequences_in_defaults();
    list_sort(named, list_oid_cmp);
    const bool protects = read_origin().protects_sequences;
    const Oid own_schema = get_namespace_oid(kSchema, false);

    Relation catalog = table_open(SequenceRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        CHECK_FOR_INTERRUPTS();
        const auto* options = reinterpret_cast<Form_pg_sequence>(GETSTRUCT(row));
        const Oid sequence = options->seqrelid;
        const Oid schema = get_rel_namespace(sequence);
        if (!OidIsValid(schema) || schema == own_schema || isOtherTempNamespace(schema)) {
            continue;
        }
        const bool is_named = sorted_oid_index(named, sequence) >= 0;
        const char* obstacle = find_obstacle(*options);
        if (is_named || (obstacle == nullptr && is_ours(*options, protects))) {
            result.add({text_datum(qualified_name(sequence)), ObjectIdGetDatum(sequence),
                        obstacle != nullptr ? Column(text_datum(obstacle)) : Column()});
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return 0;
}

IDGEN_FUNCTION(idgen_set_sequence) {
    const ObjectName object{Kind::kSequence, {}, PG_GETARG_OID(0)};
    const Oid sequence = find_own_object(object, RowExclusiveLock);
    if (!OidIsValid(sequence) || !is_uncommitted(sequence)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("sequence was not created in this transaction"));
    }
    // This form checks the bounds, and leaves currval() alone.
    DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(sequence), PG_GETARG_DATUM(1),
                        BoolGetDatum(false));
    update_counter(sequence, [&](Counter& counter) {
        counter.is_called = PG_GETARG_BOOL(2);
        return true;
    });
    PG_RETURN_VOID();
}

// ALTER SEQUENCE copies the sequence to a new file, so a rollback undoes this. The stamp stays,
// since it tells that the sequence has skipped in this era.
IDGEN_FUNCTION(idgen_release_sequence) {
    const ObjectName object{Kind::kSequence, {}, PG_GETARG_OID(0)};
    PreventCommandIfReadOnly("ALTER SEQUENCE");
    const Oid sequence = find_own_object(object, ShareRowExclusiveLock);
    if (!OidIsValid(sequence)) {
        report_missing(object);
    }
    if (is_users_sequence(sequence) && read_counter(sequence).stamp) {
        run_command(psprintf("ALTER SEQUENCE %s CACHE %s", qualified_name(sequence),
                             decimal(sequence_options(sequence).seqcache)));
        update_counter(sequence, [](Counter& counter) {
            counter.stamp->is_only_protected = 1;
            return true;
        });
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
