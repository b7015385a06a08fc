// How we hear of changes that the workers have to follow, and of a node that joins.
#include "citus/cluster.h"
#include "citus/propagation.h"
#include "server/datum.h"

namespace idgen::citus {
namespace {

[[noreturn]] void report_not_trigger() {
    ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
            errmsg("function must be fired by a trigger of pg_idgen"));
}

Node* command_of(FunctionCallInfo fcinfo) {
    if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
        report_not_trigger();
    }
    return reinterpret_cast<EventTriggerData*>(fcinfo->context)->parsetree;
}

void propagate_if_ours(const RangeVar* name) {
    const Oid relation = RangeVarGetRelid(name, NoLock, true);
    if (get_rel_namespace(relation) == get_namespace_oid(kSchema, false)) {
        propagate_relation(name->relname);
    }
}

// For each name that a query returns.
void propagate_each(const char* query) {
    SPI_connect();
    SPI_execute(query, true, 0);
    const SPITupleTable* names = SPI_tuptable;
    for (uint64 i = 0; i < names->numvals; ++i) {
        propagate_relation(SPI_getvalue(names->vals[i], names->tupdesc, 1));
    }
    SPI_finish();
}

void propagate_grant(const GrantStmt& grant) {
    if (grant.objtype != OBJECT_TABLE && grant.objtype != OBJECT_SEQUENCE) {
        return;
    }
    ListCell* cell = nullptr;
    foreach (cell, grant.objects) {
        if (grant.targtype == ACL_TARGET_OBJECT) {
            propagate_if_ours(lfirst_node(RangeVar, cell));
        } else if (strcmp(strVal(lfirst(cell)), kSchema) == 0) {
            propagate_each(
                "SELECT relname FROM pg_catalog.pg_class "
                "WHERE relnamespace OPERATOR(pg_catalog.=) 'idgen'::pg_catalog.regnamespace "
                "AND pg_catalog.pg_has_role(relowner, 'USAGE')");
        }
    }
}

}  // namespace

// A catalog's first column is the name.
IDGEN_FUNCTION(idgen_citus_after_definition) {
    const auto* event = reinterpret_cast<const TriggerData*>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(event->tg_event)) {
        report_not_trigger();
    }
    const std::string_view catalog = RelationGetRelationName(event->tg_relation);
    if (RelationGetNamespace(event->tg_relation) != get_namespace_oid(kSchema, false) ||
        (catalog != "segments" && catalog != "snowflakes")) {
        report_not_trigger();
    }
    bool is_null = false;
    const Datum name =
        heap_getattr(event->tg_trigtuple, 1, RelationGetDescr(event->tg_relation), &is_null);
    propagate_object({catalog == "segments" ? Kind::kSegment : Kind::kSnowflake, bytes_of(name)});
    return PointerGetDatum(nullptr);
}

// Our functions grant and drop by running commands, so this covers them as well as users' own.
IDGEN_FUNCTION(idgen_citus_after_command) {
    Node* command = command_of(fcinfo);
    if (IsA(command, GrantStmt)) {
        propagate_grant(*castNode(GrantStmt, command));
    } else if (IsA(command, AlterTableStmt)) {
        propagate_if_ours(castNode(AlterTableStmt, command)->relation);
    } else if (IsA(command, DropStmt)) {
        propagate_each(
            "SELECT object_name FROM pg_catalog.pg_event_trigger_dropped_objects() "
            "WHERE original AND schema_name OPERATOR(pg_catalog.=) 'idgen'");
    }
    PG_RETURN_VOID();
}

// Citus has no hook for a node that joins. But it sends CREATE SERVER IF NOT EXISTS to each node
// that it adds or activates, after the addresses of the others and before any shard.
IDGEN_FUNCTION(idgen_citus_after_create_server) {
    Node* command = command_of(fcinfo);
    if (IsA(command, CreateForeignServerStmt) &&
        strcmp(castNode(CreateForeignServerStmt, command)->servername, kServer) == 0 &&
        superuser() && is_distributed() && is_worker()) {
        run_command("SELECT idgen_internal.citus_join()");
    }
    PG_RETURN_VOID();
}

}  // namespace idgen::citus
