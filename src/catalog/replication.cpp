#include "catalog/replication.h"

#include "server/datum.h"

namespace idgen {
namespace {

bool is_inserting_own_row = false;

// Only a superuser may query pglogical's catalogs, and health is for everybody. A plain scan needs
// no right, and runs nobody's code.
void add_pglogical_members(const ResultSet& result, const char* catalog, const char* column_name) {
    const Oid table = get_relname_relid(catalog, get_namespace_oid("pglogical", true));
    const AttrNumber column = get_attnum(table, column_name);
    if (get_rel_relkind(table) != RELKIND_RELATION || get_atttype(table, column) != REGCLASSOID) {
        return;
    }
    Relation members = table_open(table, AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(members, InvalidOid, false, GetActiveSnapshot(), 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        bool is_null = false;
        const Datum relation = heap_getattr(row, column, RelationGetDescr(members), &is_null);
        result.add({is_null ? Column() : Column(relation), text_datum("pglogical")});
    }
    systable_endscan(scan);
    table_close(members, AccessShareLock);
}

}  // namespace

// A subscription sets an origin, both for its first copy of a table and for later changes, and so
// does pglogical. A restore with session_replication_role = replica does not.
bool is_applying_changes() {
    return DatumGetBool(OidFunctionCall0(F_PG_REPLICATION_ORIGIN_SESSION_IS_SETUP));
}

void insert_own_row(const char* command, Oid type, Datum row) {
    SPI_connect();
    is_inserting_own_row = true;
    PG_TRY();
    {
        const int result = SPI_execute_with_args(command, 1, &type, &row, nullptr, false, 0);
        if (result != SPI_OK_INSERT) {
            elog(ERROR, "SPI_execute_with_args failed: %s", SPI_result_code_string(result));
        }
    }
    PG_FINALLY();
    { is_inserting_own_row = false; }
    PG_END_TRY();
    SPI_finish();
}

IDGEN_FUNCTION(idgen_ignore_replicated) {
    const auto* event = reinterpret_cast<const TriggerData*>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_BEFORE(event->tg_event) ||
        !TRIGGER_FIRED_FOR_ROW(event->tg_event)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be fired before each row"));
    }
    if (!is_inserting_own_row && is_applying_changes()) {
        return PointerGetDatum(nullptr);
    }
    return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(event->tg_event) ? event->tg_newtuple
                                                                    : event->tg_trigtuple);
}

IDGEN_FUNCTION(idgen_pglogical_members) {
    const ResultSet result(fcinfo);
    if (OidIsValid(get_extension_oid("pglogical", true))) {
        add_pglogical_members(result, "replication_set_table", "set_reloid");
        add_pglogical_members(result, "replication_set_seq", "set_seqoid");
    }
    return 0;
}

}  // namespace idgen
