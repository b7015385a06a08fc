#include "kinds/series/count_table.h"

#include "server/datum.h"
#include "server/roles.h"

namespace idgen {
namespace {

struct Plan {
    std::string_view table;
    SPIPlanPtr plan;
};

// Leaving the write to the server's own upsert gets us its row locks, its answer to two first draws
// of a scope, and its rules for each isolation level. An upsert takes no predicate lock, so
// serializable transactions in different scopes do not conflict here.
//
// A plan follows its table's name, also to a series that was dropped and created again.
SPIPlanPtr upsert_plan(Oid table) {
    static HTAB* plans = nullptr;
    if (plans == nullptr) {
        plans = new_table_by_name("pg_idgen series plans", sizeof(Plan), TopMemoryContext);
    }
    std::string_view name = get_rel_name(table);
    if (const auto* known = static_cast<Plan*>(hash_search(plans, &name, HASH_FIND, nullptr))) {
        return known->plan;
    }
    std::array<Oid, 4> types = {TEXTOID, DATEOID, INT8OID, INT8OID};
    SPIPlanPtr plan = SPI_prepare_cursor(
        psprintf("INSERT INTO %s AS c VALUES ($1, $2, $4) ON CONFLICT (scope, period_start) "
                 "DO UPDATE SET last_number = greatest(c.last_number + $3, $4) "
                 "RETURNING last_number::pg_catalog.int8",
                 quote_qualified_identifier(kSchema, name.data())),
        types.size(), types.data(), CURSOR_OPT_GENERIC_PLAN);
    if (plan == nullptr || SPI_keepplan(plan) != 0) {
        elog(ERROR, "SPI_prepare failed: %s", SPI_result_code_string(SPI_result));
    }
    name = MemoryContextStrdup(TopMemoryContext, name.data());
    static_cast<Plan*>(hash_search(plans, &name, HASH_ENTER, nullptr))->plan = plan;
    return plan;
}

// Calls `found` with a row of the key's scope whose period is equal to the key's, or less.
template <typename Found>
void find_row(const CountKey& key, StrategyNumber strategy, Found found) {
    Relation table = table_open(key.table, NoLock);
    RelationGetIndexList(table);
    std::array<ScanKeyData, 2> keys;
    ScanKeyInit(keys.data(), 1, BTEqualStrategyNumber, F_TEXTEQ, text_datum(key.scope));
    ScanKeyInit(&keys[1], 2, strategy, strategy == BTEqualStrategyNumber ? F_DATE_EQ : F_DATE_LT,
                Int32GetDatum(key.period));
    SysScanDesc scan = systable_beginscan(table, table->rd_pkindex, OidIsValid(table->rd_pkindex),
                                          SnapshotSelf, keys.size(), keys.data());
    if (systable_getnext(scan) != nullptr) {
        found(table, scan->slot);
    }
    systable_endscan(scan);
    table_close(table, NoLock);
}

// Is it as we made it, with nothing of its owner's that an update would have to run?
bool is_plain(Relation table) {
    const TupleConstr* constraints = RelationGetDescr(table)->constr;
    return table->rd_rel->relam == HEAP_TABLE_AM_OID && RelationGetDescr(table)->natts == 3 &&
           table->rd_rules == nullptr && !table->rd_rel->relispartition &&
           (constraints == nullptr || constraints->num_check == 0) && table->trigdesc != nullptr &&
           table->trigdesc->numtriggers == 1 && OidIsValid(table->rd_pkindex) &&
           list_length(table->rd_indexlist) == 1;
}

// The usual case at a third of the upsert's cost: under READ COMMITTED, a row that exists.
// Otherwise, or if the row is deleted meanwhile, it changes nothing.
std::optional<std::int64_t> update_directly(const CountKey& key, std::int64_t change,
                                            std::int64_t least) {
    std::optional<std::int64_t> result;
    if (IsolationUsesXactSnapshot()) {
        return result;
    }
    find_row(key, BTEqualStrategyNumber, [&](Relation table, TupleTableSlot* found) {
        if (!is_plain(table)) {
            return;
        }
        ItemPointerData id = found->tts_tid;
        TupleTableSlot* latest = table_slot_create(table, nullptr);
        TM_FailureData failure;
        if (table_tuple_lock(table, &id, SnapshotSelf, latest, GetCurrentCommandId(true),
                             LockTupleNoKeyExclusive, LockWaitBlock,
                             TUPLE_LOCK_FLAG_FIND_LAST_VERSION, &failure) == TM_Ok) {
            const CountRow row = read_count_row(table, latest);
            int64 sum = 0;
            if (row.key.scope == key.scope && row.key.period == key.period &&
                !pg_add_s64_overflow(row.last_number, change, &sum)) {
                result = std::max<std::int64_t>(sum, least);
                std::array values = {latest->tts_values[0], latest->tts_values[1],
                                     Int64GetDatum(*result)};
                CatalogTupleUpdate(
                    table, &id,
                    heap_form_tuple(RelationGetDescr(table), values.data(), latest->tts_isnull));
            }
        }
        ExecDropSingleTupleTableSlot(latest);
    });
    return result;
}

}  // namespace

void require_short_scope(std::string_view scope) {
    if (scope.size() > kMaxScopeBytes) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a scope of %zu bytes is too long", scope.size()),
                errdetail("A scope has at most %zu bytes.", kMaxScopeBytes));
    }
}

// Databases and dumps hold this definition. The index is "pser_NAME", which no series can be
// called.
const char* count_table_definition(ObjectName series) {
    const char* table = quoted_relation_name(series);
    return psprintf(
        "CREATE TABLE %s ("
        "scope pg_catalog.text COLLATE pg_catalog.\"C\", period_start pg_catalog.date, "
        "last_number bigint NOT NULL, CONSTRAINT %s PRIMARY KEY (scope, period_start)); "
        "CREATE TRIGGER raise_count BEFORE INSERT ON %s "
        "FOR EACH ROW EXECUTE FUNCTION idgen.series_raise_count(); "
        "ALTER TABLE %s ENABLE ALWAYS TRIGGER raise_count",
        table, quote_identifier(psprintf("p%s", relation_name(series))), table, table);
}

void require_count_table(Relation table) {
    const std::string_view name = RelationGetRelationName(table);
    TupleDesc type = RelationGetDescr(table);
    if (RelationGetNamespace(table) != get_namespace_oid(kSchema, false) ||
        !name.starts_with(kind_info(Kind::kSeries).relation_prefix) ||
        table->rd_rel->relkind != RELKIND_RELATION || type->natts < 3 ||
        TupleDescAttr(type, 0)->atttypid != TEXTOID ||
        TupleDescAttr(type, 1)->atttypid != DATEOID ||
        TupleDescAttr(type, 2)->atttypid != INT8OID) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not the table of a series", name.data()));
    }
}

CountRow read_count_row(Relation table, TupleTableSlot* row) {
    slot_getsomeattrs(row, 3);
    for (int i = 0; i < 3; ++i) {
        if (row->tts_isnull[i]) {
            report_null(NameStr(TupleDescAttr(RelationGetDescr(table), i)->attname));
        }
    }
    const Datum* values = row->tts_values;
    return {{RelationGetRelid(table), DatumGetInt32(values[1]), bytes_of(values[0])},
            DatumGetInt64(values[2])};
}

std::int64_t write_count(const CountKey& key, std::int64_t change, std::int64_t least) {
    if (const std::optional<std::int64_t> updated = update_directly(key, change, least)) {
        CommandCounterIncrement();
        return *updated;
    }
    std::int64_t result = 0;
    bool is_missing = true;
    run_as_owner(key.table, SECURITY_NOFORCE_RLS, [&] {
        SPI_connect();
        std::array values = {text_datum(key.scope), Int32GetDatum(key.period),
                             Int64GetDatum(change), Int64GetDatum(least)};
        SPI_execute_plan(upsert_plan(key.table), values.data(), nullptr, false, 0);
        if (SPI_processed == 1) {
            const Datum count =
                SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_missing);
            result = is_missing ? 0 : DatumGetInt64(count);
        }
        SPI_finish();
    });
    if (is_missing) {
        ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
                errmsg("a trigger or rule on table idgen.%s kept a count from being written",
                       get_rel_name(key.table)));
    }
    return result;
}

std::optional<std::int64_t> stored_count(const CountKey& key) {
    std::optional<std::int64_t> count;
    find_row(key, BTEqualStrategyNumber, [&](Relation table, TupleTableSlot* row) {
        count = read_count_row(table, row).last_number;
    });
    return count;
}

bool has_earlier_count(const CountKey& key) {
    bool is_found = false;
    find_row(key, BTLessStrategyNumber, [&](Relation, TupleTableSlot*) { is_found = true; });
    return is_found;
}

void delete_count(const CountKey& key) {
    run_as_owner(key.table, SECURITY_NOFORCE_RLS, [&] {
        SPI_connect();
        std::array<Oid, 2> types = {TEXTOID, DATEOID};
        std::array values = {text_datum(key.scope), Int32GetDatum(key.period)};
        SPI_execute_with_args(psprintf("DELETE FROM %s WHERE scope = $1 AND period_start = $2",
                                       qualified_name(key.table)),
                              types.size(), types.data(), values.data(), nullptr, false, 0);
        SPI_finish();
    });
}

}  // namespace idgen
