// The shadow columns of idgen.widen: the trigger that keeps one in step, and the first filling.
//
// The trigger has no arguments. Its WHEN clause names both columns, so the server keeps it right
// when one is renamed or when it is copied to a partition, and refuses to drop either column.
#include "catalog/version.h"
#include "server/roles.h"

namespace idgen {
namespace {

constexpr std::string_view kShadowPrefix = "idgen_wide_";

// Positions in a tuple, from 0.
struct ColumnPair {
    int narrow = -1;
    int shadow = -1;
};

std::optional<ColumnPair> pair_of(const Trigger& trigger, TupleDesc columns) {
    Bitmapset* named = nullptr;
    if (trigger.tgqual != nullptr) {
        pull_varattnos(static_cast<Node*>(stringToNode(trigger.tgqual)), PRS2_NEW_VARNO, &named);
    }
    ColumnPair pair;
    for (int i = 0; i < columns->natts; ++i) {
        if (!bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, named)) {
            continue;
        }
        const FormData_pg_attribute* column = TupleDescAttr(columns, i);
        if (column->atttypid == INT2OID || column->atttypid == INT4OID) {
            pair.narrow = i;
        } else if (column->atttypid == INT8OID &&
                   std::string_view(NameStr(column->attname)).starts_with(kShadowPrefix)) {
            pair.shadow = i;
        }
    }
    if (bms_num_members(named) != 2 || pair.narrow < 0 || pair.shadow < 0) {
        return std::nullopt;
    }
    return pair;
}

Datum widened(Datum value, TupleDesc columns, ColumnPair pair) {
    const bool is_small = TupleDescAttr(columns, pair.narrow)->atttypid == INT2OID;
    return Int64GetDatum(is_small ? DatumGetInt16(value) : DatumGetInt32(value));
}

std::span<ColumnPair> pairs_of(Relation table) {
    const int triggers = table->trigdesc != nullptr ? table->trigdesc->numtriggers : 0;
    auto* pairs = static_cast<ColumnPair*>(palloc(triggers * sizeof(ColumnPair)));
    std::size_t count = 0;
    for (int i = 0; i < triggers; ++i) {
        if (const auto pair = pair_of(table->trigdesc->triggers[i], RelationGetDescr(table))) {
            pairs[count++] = *pair;
        }
    }
    return {pairs, count};
}

// Makes `filled` a copy of `row` with its shadows set, and tells whether that changes anything.
bool fill_row(TupleTableSlot* row, TupleTableSlot* filled, std::span<ColumnPair> pairs) {
    TupleDesc columns = row->tts_tupleDescriptor;
    slot_getallattrs(row);
    ExecClearTuple(filled);
    std::copy_n(row->tts_values, columns->natts, filled->tts_values);
    std::copy_n(row->tts_isnull, columns->natts, filled->tts_isnull);
    bool is_changed = false;
    for (const ColumnPair pair : pairs) {
        if (!row->tts_isnull[pair.narrow] && row->tts_isnull[pair.shadow]) {
            filled->tts_values[pair.shadow] = widened(row->tts_values[pair.narrow], columns, pair);
            filled->tts_isnull[pair.shadow] = false;
            is_changed = true;
        }
    }
    ExecStoreVirtualTuple(filled);
    return is_changed;
}

// An UPDATE would fire the user's triggers and rules, obey policies, and test old rows against
// constraints that are NOT VALID. No value that any of those can see changes here, so we go below
// them. We pass over a row that another has locked: waiting could deadlock with that writer.
std::int64_t fill_pages(Relation table, std::span<ColumnPair> pairs, BlockNumber first,
                        BlockNumber last) {
    EState* executor = CreateExecutorState();
    ResultRelInfo* target = makeNode(ResultRelInfo);
    InitResultRelInfo(target, table, 0, nullptr, 0);
    ExecOpenIndices(target, false);
    TupleTableSlot* row = table_slot_create(table, &executor->es_tupleTable);
    TupleTableSlot* locked = table_slot_create(table, &executor->es_tupleTable);
    TupleTableSlot* filled =
        ExecAllocTableSlot(&executor->es_tupleTable, RelationGetDescr(table), &TTSOpsVirtual);

    ItemPointerData from;
    ItemPointerData to;
    ItemPointerSet(&from, first, FirstOffsetNumber);
    ItemPointerSet(&to, last, MaxOffsetNumber);
    Snapshot snapshot = GetActiveSnapshot();
    TableScanDesc scan = table_beginscan_tidrange(table, snapshot, &from, &to);
    std::int64_t passed_over = 0;
    while (table_scan_getnextslot_tidrange(scan, ForwardScanDirection, row)) {
        CHECK_FOR_INTERRUPTS();
        if (!fill_row(row, filled, pairs)) {
            continue;
        }
        TM_FailureData failure;
        if (table_tuple_lock(table, &row->tts_tid, snapshot, locked, GetCurrentCommandId(true),
                             LockTupleNoKeyExclusive, LockWaitSkip, 0, &failure) == TM_Ok) {
            update_row_and_indexes(target, executor, &row->tts_tid, filled, snapshot);
            ResetPerTupleExprContext(executor);
        } else {
            ++passed_over;
        }
    }
    table_endscan(scan);
    ExecCloseIndices(target);
    ExecResetTupleTable(executor->es_tupleTable, false);
    FreeExecutorState(executor);
    return passed_over;
}

}  // namespace

IDGEN_FUNCTION(idgen_copy_to_shadow) {
    const auto* call = reinterpret_cast<TriggerData*>(fcinfo->context);
    const bool is_row_trigger = CALLED_AS_TRIGGER(fcinfo) && TRIGGER_FIRED_BEFORE(call->tg_event) &&
                                TRIGGER_FIRED_FOR_ROW(call->tg_event) &&
                                !TRIGGER_FIRED_BY_DELETE(call->tg_event);
    if (is_row_trigger && fcinfo->flinfo->fn_extra == nullptr) {
        if (const auto pair = pair_of(*call->tg_trigger, RelationGetDescr(call->tg_relation))) {
            void* kept = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(ColumnPair));
            fcinfo->flinfo->fn_extra = new (kept) ColumnPair(*pair);
        }
    }
    if (!is_row_trigger || fcinfo->flinfo->fn_extra == nullptr) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("this function is only for the triggers that idgen.widen() makes"));
    }
    const ColumnPair pair = *static_cast<ColumnPair*>(fcinfo->flinfo->fn_extra);
    TupleDesc columns = RelationGetDescr(call->tg_relation);
    HeapTuple row =
        TRIGGER_FIRED_BY_UPDATE(call->tg_event) ? call->tg_newtuple : call->tg_trigtuple;
    bool is_null = false;
    Datum value = widened(heap_getattr(row, pair.narrow + 1, columns, &is_null), columns, pair);
    int number = pair.shadow + 1;
    return PointerGetDatum(heap_modify_tuple_by_cols(row, columns, 1, &number, &value, &is_null));
}

IDGEN_FUNCTION(idgen_fill_shadows) {
    require_updated_catalog();
    PreventCommandIfReadOnly("idgen.widen()");
    const Oid relation = PG_GETARG_OID(0);
    const std::int64_t first = PG_GETARG_INT64(1);
    const std::int64_t last = PG_GETARG_INT64(2);
    if (first < 0 || last < first || last > MaxBlockNumber) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid range of pages"));
    }
    if (get_rel_name(relation) != nullptr && !owns_relation(relation, GetUserId())) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of table %s", get_rel_name(relation)));
    }
    Relation table = try_relation_open(relation, RowExclusiveLock);
    const bool is_plain = table != nullptr && table->rd_rel->relkind == RELKIND_RELATION &&
                          table->rd_tableam == GetHeapamTableAmRoutine() &&
                          !RELATION_IS_OTHER_TEMP(table);
    const std::span<ColumnPair> pairs = is_plain ? pairs_of(table) : std::span<ColumnPair>();
    if (!is_plain || pairs.empty()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("relation with OID %u is not a table that is being widened", relation));
    }
    CheckCmdReplicaIdentity(table, CMD_UPDATE);
    std::int64_t passed_over = 0;
    // Index expressions are the owner's code.
    run_as_owner(relation, 0, [&] {
        PushActiveSnapshot(GetLatestSnapshot());
        passed_over = fill_pages(table, pairs, static_cast<BlockNumber>(first),
                                 static_cast<BlockNumber>(last));
        PopActiveSnapshot();
    });
    relation_close(table, NoLock);
    PG_RETURN_INT64(passed_over);
}

}  // namespace idgen
