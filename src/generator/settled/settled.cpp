#include "generator/settled/settled.h"

#include "citus/cluster.h"
#include "generator/binding/call_site.h"
#include "generator/counter/durability.h"
#include "generator/counter/status.h"
#include "generator/definition/catalog.h"
#include "generator/settled/writers.h"

namespace idgen {
namespace {

// A snapshot's transactions, with their epochs.
class Unseen {
  public:
    explicit Unseen(Snapshot snapshot)
        : running_(snapshot->xip, snapshot->xcnt),
          next_(ReadNextFullTransactionId()),
          xmax_(with_epoch(snapshot->xmax, next_)) {}

    [[nodiscard]] bool has(Xid xid) const {
        return xid >= xmax_ ||
               std::any_of(running_.begin(), running_.end(),
                           [&](TransactionId one) { return with_epoch(one, next_) == xid; });
    }

    [[nodiscard]] bool has_any_of(const FinishedWriters::Group& group) const {
        return group.highest >= xmax_ || has_ended_between(group.lowest, group.highest);
    }

    // One that still runs is no finished writer, so a long transaction elsewhere holds nothing
    // back.
    [[nodiscard]] bool has_ended_between(Xid lowest, Xid highest) const {
        return std::any_of(running_.begin(), running_.end(), [&](TransactionId one) {
            const Xid xid = with_epoch(one, next_);
            return lowest <= xid && xid <= highest && !TransactionIdIsInProgress(one);
        });
    }

  private:
    std::span<const TransactionId> running_;
    FullTransactionId next_;
    Xid xmax_;
};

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
    for (const FinishedWriters::Group& group : list.finished.groups()) {
        if (group.floor < bound && unseen.has_any_of(group)) {
            bound = group.floor;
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
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("permission denied for the position of %s", describe(object)),
                errhint("Its owner can run GRANT SELECT ON SEQUENCE %s TO %s.",
                        quoted_relation_name(object),
                        quote_identifier(GetUserNameFromId(GetUserId(), false))));
    }
    return counter;
}

}  // namespace

Datum settled_id(Kind kind, FunctionCallInfo fcinfo, void (*require_order)(const Definition&)) {
    Generator& generator = call_generator(kind, fcinfo);
    Snapshot snapshot = GetActiveSnapshot();
    // With the same xmax, a later snapshot can only have fewer running transactions.
    const SettledAnswer::Question question{transaction_number(), GetUserId(),
                                           find_counter(generator.object), snapshot->xmax,
                                           snapshot->xcnt};
    for (const SettledAnswer& answer : generator.settled) {
        if (answer.question == question) {
            PG_RETURN_INT64(answer.bound);
        }
    }

    if (citus::has_workers()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("settled IDs are not supported in a Citus cluster"),
                errdetail("This node knows nothing of the draws and commits of the others."));
    }
    if (RecoveryInProgress() || snapshot->takenDuringRecovery) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot tell on a standby which IDs of %s are settled",
                       describe(generator.object)),
                errhint("Ask the primary, where the writers are."));
    }
    const Oid counter = lock_to_read(generator.object);
    if (require_order != nullptr) {
        require_order(read_definition(generator.object, counter));
    }
    const Id bound = find_bound(counter, snapshot);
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
