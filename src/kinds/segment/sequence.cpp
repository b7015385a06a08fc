#include "kinds/segment/sequence.h"

#include "catalog/column_defaults.h"
#include "generator/binding/binding.h"
#include "generator/counter/status.h"
#include "generator/counter/writing.h"
#include "kinds/segment/kind.h"

namespace idgen {
namespace {

// Why we cannot draw from it, or nullptr. Its position is checked apart, since that can change.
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

void refuse(ObjectName object, const char* obstacle) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot draw from %s with segment_nextval()", describe(object)),
            errdetail_internal("%s", obstacle), errhint("Use nextval()."));
}

// A stamp shows that we have drawn from it. One that somebody is dropping is not waited for.
bool has_stamp(Oid sequence) {
    if (!ConditionalLockRelationOid(sequence, AccessShareLock)) {
        return false;
    }
    const bool found = get_rel_relkind(sequence) == RELKIND_SEQUENCE && is_readable(sequence) &&
                       read_counter(sequence).stamp.has_value();
    UnlockRelationOid(sequence, AccessShareLock);
    return found;
}

}  // namespace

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

void SequenceTag::load(const Definition& definition) {
    if (const char* obstacle = find_obstacle(sequence_options(key.counter))) {
        refuse(object, obstacle);
    }
    Tag::load(definition);
    // A setval() can change the remainder, so each range takes it from the sequence.
    increment = std::exchange(rules.residue.delta, 1);
    rules.is_shared = true;
    max_step = rules.max_step;
}

void SequenceTag::move_past(Id past, bool /*force*/) {
    past = std::min(past, rules.max_value);
    const Counter counter = read_counter(key.counter);
    if (counter.last_value < 0) {
        refuse(object, "Its next value is negative.");
    }
    with_lock(*state, [&] { skip_past(state->supply, past); });
    if (past >= counter.last_value) {
        cover(*this, Range{counter.last_value, past, increment}.at_or_below(past));
    }
}

void SequenceTag::look_again() {
    if (is_bound()) {
        follow_counter(*this);
    } else {
        bind_to_draw(*this);
    }
    if (seen.last_value < 0) {
        refuse(object, "Its next value is negative.");
    }
    // A setval() that writes no WAL could go unnoticed, so then the ring holds nothing in reserve.
    rules.max_step = seen.is_watched() ? max_step : 1;
}

IDGEN_FUNCTION(idgen_require_drawable) {
    const ObjectName object{Kind::kSequence, {}, PG_GETARG_OID(0)};
    const Oid sequence = lock_to_inspect(object);
    if (!OidIsValid(sequence)) {
        report_missing(object);
    }
    if (const char* obstacle = find_obstacle(sequence_options(sequence))) {
        refuse(object, obstacle);
    }
    if (may_see_position(sequence) && read_counter(sequence).last_value < 0) {
        refuse(object, "Its next value is negative.");
    }
    UnlockRelationOid(sequence, AccessShareLock);
    PG_RETURN_VOID();
}

// The sequences that a default names, and the others that we have drawn from.
IDGEN_FUNCTION(idgen_sequences) {
    const ResultSet result(fcinfo);
    List* named = sequences_in_defaults();
    list_sort(named, list_oid_cmp);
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
        if (is_named || (obstacle == nullptr && has_stamp(sequence))) {
            result.add({text_datum(qualified_name(sequence)), ObjectIdGetDatum(sequence),
                        obstacle != nullptr ? Column(text_datum(obstacle)) : Column()});
        }
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return 0;
}

}  // namespace idgen
