#include "citus/cluster.h"

#include "server/roles.h"

namespace idgen::citus {
namespace {

// Of the integers in the first column of a catalog of Citus. Nothing if it is missing or empty.
std::optional<std::int32_t> highest_in(const char* catalog, Snapshot snapshot) {
    const Oid relation = get_relname_relid(catalog, PG_CATALOG_NAMESPACE);
    Relation table = OidIsValid(relation) ? try_table_open(relation, AccessShareLock) : nullptr;
    if (table == nullptr) {
        return std::nullopt;
    }
    std::optional<std::int32_t> highest;
    SysScanDesc scan = systable_beginscan(table, InvalidOid, false, snapshot, 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        bool is_null = false;
        const Datum value = heap_getattr(row, 1, RelationGetDescr(table), &is_null);
        highest = std::max(highest, std::optional(DatumGetInt32(value)));
    }
    systable_endscan(scan);
    table_close(table, AccessShareLock);
    return highest;
}

}  // namespace

std::optional<std::int32_t> local_group() {
    return highest_in("pg_dist_local_group", nullptr);
}

bool is_distributed() {
    // Anybody who may use some other wrapper can create a server of this name.
    const ForeignServer* server = GetForeignServerByName(kServer, true);
    return server != nullptr && server->fdwid == get_foreign_data_wrapper_oid(kServer, true) &&
           local_group();
}

bool has_workers() {
    return local_group() && !first_row("SELECT 1 FROM pg_dist_node WHERE groupid <> 0").empty();
}

bool is_internal_connection() {
    // Citus names its connections "citus_internal gpid=1", or the like.
    const std::string_view client = application_name;
    return client.starts_with("citus_") && client.find(" gpid=") != std::string_view::npos;
}

bool lacks_metadata() {
    // Uncommitted rows count. A lone coordinator lists itself in the transaction that distributes
    // its first table, and a worker may be receiving its group and the nodes right now.
    SnapshotData dirty;
    InitDirtySnapshot(dirty);
    return highest_in("pg_dist_local_group", &dirty) != 0 || !highest_in("pg_dist_node", &dirty);
}

bool is_citus_table(Oid table) {
    return local_group() &&
           !first_row(
                psprintf("SELECT 1 FROM pg_dist_partition WHERE logicalrelid = '%u'::oid", table))
                .empty();
}

Oid extension_owner() {
    return owner_of(
        RangeVarGetRelid(makeRangeVar(pstrdup("pg_catalog"), pstrdup("pg_dist_local_group"), -1),
                         AccessShareLock, false));
}

std::span<const char*> first_row(const char* query) {
    std::span<const char*> row;
    run_restricted(extension_owner(), 0, [&] {
        // Any user can ask to be shown plans, and a plan's constants may include a secret.
        set_for_action("client_min_messages", "warning");
        CommandCounterIncrement();
        PushActiveSnapshot(GetLatestSnapshot());
        MemoryContext caller = CurrentMemoryContext;
        SPI_connect();
        if (const int result = SPI_execute(query, true, 1); result != SPI_OK_SELECT) {
            elog(ERROR, "SPI_execute failed: %s", SPI_result_code_string(result));
        }
        if (SPI_processed > 0) {
            const auto count = static_cast<std::size_t>(SPI_tuptable->tupdesc->natts);
            row = {static_cast<const char**>(SPI_palloc(count * sizeof(char*))), count};
            for (std::size_t i = 0; i < count; ++i) {
                const char* value = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc,
                                                 static_cast<int>(i) + 1);
                row[i] = value != nullptr ? MemoryContextStrdup(caller, value) : nullptr;
            }
        }
        SPI_finish();
        PopActiveSnapshot();
    });
    return row;
}

}  // namespace idgen::citus
