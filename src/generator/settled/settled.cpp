#include "generator/settled/settled.h"

#include "citus/cluster.h"
#include "generator/binding/call_site.h"
#include "generator/counter/durability.h"
#include "generator/counter/status.h"
#include "generator/definition/catalog.h"
#include "generator/settled/unseen.h"

namespace idgen {
namespace {

// ALTER SEQUENCE gives a counter a new shared state, which knows nothing of the earlier writers.
bool may_have_forgotten_writers(Oid counter, Snapshot snapshot) {
    Relation catalog = table_open(SequenceRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_sequence_seqrelid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(counter));
    SysScanDesc scan = systable_beginscan(catalog, SequenceRelidIndexId, true, nullptr, 1, &key);
    HeapTuple row = systable_getnext(scan);
    const TransactionId altered_by =
        HeapTupleIsValid(row) ? HeapTupleHeaderGetXmin(row->t_data) : FrozenTransactionId;
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);

    if (!TransactionIdIsCurrentTransactionId(altered_by)) {
        return XidInMVCCSnapshot(altered_by, snapshot);
    }
    Relation relation = relation_open(counter, NoLock);
    const bool is_rewritten = has_revocable_storage(relation);
    relation_close(relation, NoLock);
    return is_rewritten;
}

Id find_bound(Oid counter, Snapshot snapshot) {
    const WriterList list = list_writers(counter);
    const Unseen unseen(snapshot);
    // One that was prepared before a restart leaves no trace if it ends before we first look.
    if (may_have_forgotten_writers(counter, snapshot) ||
        (max_prepared_xacts > 0 && unseen.has_ended_between(0, first_xid_seen() - 1))) {
        return kNoId;
    }
    Id bound = list.drawn;
    // The caller's own transaction counts too: its statement may be storing rows that it cannot
    // see.
    for (const WriterList::Writer& writer : list.writers) {
        if (writer.pid != 0 || unseen.has(writer.xid)) {
            bound = std::min(bound, writer.floor);
        }
    }
    for (const FinishedWriters& finished : list.finished) {
        for (const FinishedWriters::Group& group : finished.groups()) {
            if (group.floor < bound && unseen.has_any_of(group)) {
                bound = group.floor;
            }
        }
    }
    // A draw that was cancelled can leave the cursor beyond what a crash would remember.
    await_durable(list.lsn);
    return bound;
}

Oid lock_to_read(ObjectName object) {
    const Oid counter = find_object(object, AccessShareLock);
    if (!OidIsValid(counter)) {
        report_missing(object);
    }
    if (!may_see_position(counter)) {
        ereport(
            ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied for the position of %s", describe(object)),
            errhint("Its owner can run GRANT SELECT ON SEQUENCE %s TO %s.", qualified_name(counter),
                    quote_identifier(GetUserNameFromId(GetUserId(), false))));
    }
    return counter;
}

// While it is being prepared, a transaction is in a snapshot twice.
uint32 count_running(Snapshot snapshot) {
    if (max_prepared_xacts == 0 || snapshot->xcnt < 2) {
        return snapshot->xcnt;
    }
    auto* xids = static_cast<TransactionId*>(palloc(snapshot->xcnt * sizeof(TransactionId)));
    TransactionId* end = std::copy_n(snapshot->xip, snapshot->xcnt, xids);
    std::sort(xids, end);
    const auto count = static_cast<uint32>(std::unique(xids, end) - xids);
    pfree(xids);
    return count;
}

void refuse_sequence_as_tag(std::string_view name) {
    if (OidIsValid(find_counter({Kind::kSegment, name}))) {
        return;
    }
    const Oid relation = name.find('.') != std::string_view::npos
                             ? find_counter({Kind::kSequence, name})
                             : RelnameGetRelid(printable(name));
    if (get_rel_relkind(relation) == RELKIND_SEQUENCE) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
                errmsg("%s does not exist", describe({Kind::kSegment, name})),
                errhint("For the sequence of that name, call sequence_settled()."));
    }
}

void require_all_commits_in_sight(ObjectName object, Snapshot snapshot) {
    if (citus::has_workers()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("settled IDs are not supported in a Citus cluster"),
                errdetail("This node knows nothing of the draws and commits of the others."));
    }
    if (SearchSysCacheExists1(AMNAME, CStringGetDatum("orioledb"))) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("settled IDs are not supported in a database with OrioleDB"),
                errdetail("Its transactions commit without a transaction ID."));
    }
    if (RecoveryInProgress() || snapshot->takenDuringRecovery) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot tell on a standby which IDs of %s are settled", describe(object)),
            errhint("Ask the primary for the bound and pg_current_wal_insert_lsn(). Use the "
                    "bound here only once pg_last_wal_replay_lsn() has reached that position."));
    }
}

}  // namespace

Datum settled_id(Kind kind, FunctionCallInfo fcinfo, void (*require_order)(const Definition&)) {
    if (kind == Kind::kSegment && fcinfo->flinfo->fn_extra == nullptr) {
        refuse_sequence_as_tag(bytes_of(PG_GETARG_DATUM(0)));
    }
    Generator& generator = call_generator(kind, fcinfo);
    Snapshot snapshot = GetActiveSnapshot();
    // With the same xmax, a later snapshot can only have fewer running transactions.
    const SettledAnswer::Question question{transaction_number(), GetUserId(),
                                           find_counter(generator.object), snapshot->xmax,
                                           count_running(snapshot)};
    for (const SettledAnswer& answer : generator.settled) {
        if (answer.question == question) {
            PG_RETURN_INT64(answer.bound);
        }
    }

    require_all_commits_in_sight(generator.object, snapshot);
    const Oid counter = lock_to_read(generator.object);
    if (require_order != nullptr) {
        require_order(read_definition(generator.object, counter));
    }
    const Id bound = kind == Kind::kSequence ? find_sequence_bound(counter, snapshot)
                                             : find_bound(counter, snapshot);
    UnlockRelationOid(counter, AccessShareLock);

    std::copy_backward(generator.settled.begin(), generator.settled.end() - 1,
                       generator.settled.end());
    generator.settled[0] = {question, bound};
    PG_RETURN_INT64(bound);
}

IDGEN_FUNCTION(idgen_writers) {
    const ResultSet result(fcinfo);
    const Oid counter =
        RecoveryInProgress() ? InvalidOid : lock_to_inspect(object_argument(fcinfo, 0));
    if (!OidIsValid(counter)) {
        return 0;
    }
    if (may_see_position(counter)) {
        for (const WriterList::Writer& writer : list_writers(counter).writers) {
            const auto xid = static_cast<TransactionId>(writer.xid);
            if (writer.pid != 0 || TransactionIdIsInProgress(xid)) {
                result.add(
                    {Int64GetDatum(writer.floor),
                     writer.pid != 0 ? Column(Int32GetDatum(writer.pid)) : Column(),
                     writer.pid == 0 ? Column(TransactionIdGetDatum(xid)) : Column(),
                     writer.since != 0 ? Column(TimestampTzGetDatum(writer.since)) : Column()});
            }
        }
    }
    UnlockRelationOid(counter, AccessShareLock);
    return 0;
}

}  // namespace idgen
