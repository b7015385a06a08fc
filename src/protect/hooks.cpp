// The server has no hook in nextval(), so we look at each statement as it starts.
//
// The sweep must not come at just any statement. A restore sets idgen.origin before most sequences,
// and its later calls of setval() would undo their skips. But a restore never draws. So the sweep
// waits for the first statement that can, or that would hide a sequence from it until a rollback.
#include "protect/hooks.h"

#include "generator/counter/advance.h"
#include "generator/history/protected.h"

namespace idgen {
namespace {

ExecutorStart_hook_type next_executor_start = nullptr;
ProcessUtility_hook_type next_process_utility = nullptr;
object_access_hook_type next_object_access = nullptr;

bool is_preloaded = false;

// What this process knows. While the origin's page has not changed, no sweep has become due.
bool lacks_origin = false;
std::uint64_t invalidations = 0;
CounterWatch origin_without_news;

void forget_lack_of_origin(Datum /*argument*/, int /*cache*/, uint32 /*hash*/) {
    lacks_origin = false;
    ++invalidations;
}

pg_noinline bool look_at_origin() {
    static bool is_watching = false;
    // Nobody can draw in these, and pg_upgrade's own statements are no news.
    if (XactReadOnly || IsInParallelMode() || IsBinaryUpgrade || !OidIsValid(MyDatabaseId) ||
        !IsTransactionState() || RecoveryInProgress()) {
        return false;
    }
    // Our own scripts may have made only half of the origin.
    if (creating_extension && CurrentExtensionObject == get_extension_oid("pg_idgen", true)) {
        return false;
    }
    if (!std::exchange(is_watching, true)) {
        CacheRegisterSyscacheCallback(RELNAMENSP, forget_lack_of_origin, 0);
    }
    if (const std::uint64_t before = invalidations; !OidIsValid(find_origin())) {
        lacks_origin = invalidations == before;
        return false;
    }
    const Origin origin = read_origin();
    origin_without_news = origin.needs_sweep() ? CounterWatch() : origin.seen;
    return origin.needs_sweep();
}

inline bool is_sweep_due() {
    return !lacks_origin && !origin_without_news.is_unchanged() && look_at_origin();
}

// The server has no walker for the expressions of a plan, and its text form misses none. A name or
// a constant cannot look like a node there, since spaces in them are escaped.
bool draws_from_identity(const PlannedStmt* plan) {
    return strstr(nodeToString(plan), "{NEXTVALUEEXPR :seqid ") != nullptr;
}

bool fills_identity(const CopyStmt* copy) {
    const Oid table = copy->is_from ? RangeVarGetRelid(copy->relation, NoLock, true) : InvalidOid;
    bool has_default_marker = false;
    for (int i = 0; i < list_length(copy->options); ++i) {
        has_default_marker |=
            strcmp(list_nth_node(DefElem, copy->options, i)->defname, "default") == 0;
    }
    if (!OidIsValid(table) || (copy->attlist == NIL && !has_default_marker)) {
        return false;
    }
    bool fills = false;
    for (AttrNumber number = 1; !fills; ++number) {
        HeapTuple row = SearchSysCache2(ATTNUM, ObjectIdGetDatum(table), Int16GetDatum(number));
        if (!HeapTupleIsValid(row)) {
            break;
        }
        auto* column = reinterpret_cast<Form_pg_attribute>(GETSTRUCT(row));
        fills = column->attidentity != '\0' &&
                (has_default_marker ||
                 !list_member(copy->attlist, makeString(NameStr(column->attname))));
        ReleaseSysCache(row);
    }
    return fills;
}

bool sets_unlogged(const AlterTableStmt* alter) {
    for (int i = 0; i < list_length(alter->cmds); ++i) {
        if (list_nth_node(AlterTableCmd, alter->cmds, i)->subtype == AT_SetUnLogged) {
            return true;
        }
    }
    return false;
}

// A sequence that is altered or restarted has a new file, and a rollback would bring the old one
// back without its skip. Sweeping first also lets a restart give the first value. A sweep passes
// over a sequence that is unlogged for the moment, and one in mid-drop would hold up all others.
bool needs_sweep_before(const Node* command) {
    switch (nodeTag(command)) {
        case T_AlterSeqStmt:
            return is_sweep_due();
        case T_AlterTableStmt:
            return sets_unlogged(reinterpret_cast<const AlterTableStmt*>(command)) &&
                   is_sweep_due();
        case T_DropStmt: {
            const ObjectType type = reinterpret_cast<const DropStmt*>(command)->removeType;
            return (type == OBJECT_TABLE || type == OBJECT_SEQUENCE) && is_sweep_due();
        }
        case T_TruncateStmt:
            return reinterpret_cast<const TruncateStmt*>(command)->restart_seqs && is_sweep_due();
        case T_CopyStmt:
            return is_sweep_due() && fills_identity(reinterpret_cast<const CopyStmt*>(command));
        default:
            return false;
    }
}

void start_executor(QueryDesc* query, int flags) {
    const PlannedStmt* plan = query->plannedstmt;
    // A plan of Citus names no result relation, and keeps its expressions to itself.
    const bool writes = plan->commandType != CMD_SELECT || plan->resultRelations != NIL;
    if (writes && is_sweep_due() &&
        (IsA(plan->planTree, CustomScan) || draws_from_identity(plan))) {
        sweep_sequences();
    }
    (next_executor_start != nullptr ? next_executor_start : standard_ExecutorStart)(query, flags);
}

void process_utility(PlannedStmt* statement, const char* text, bool is_read_only,
                     ProcessUtilityContext context, ParamListInfo parameters,
                     QueryEnvironment* environment, DestReceiver* destination,
                     QueryCompletion* completion) {
    if (needs_sweep_before(statement->utilityStmt)) {
        sweep_sequences();
    }
    (next_process_utility != nullptr ? next_process_utility : standard_ProcessUtility)(
        statement, text, is_read_only, context, parameters, environment, destination, completion);
}

// The server reports a function's execution whenever it prepares an expression that calls it: in
// any plan, in COPY's defaults, and in PL/pgSQL.
void access_object(ObjectAccessType access, Oid catalog, Oid object, int part, void* argument) {
    if (next_object_access != nullptr) {
        next_object_access(access, catalog, object, part, argument);
    }
    if (access == OAT_FUNCTION_EXECUTE) {
        if (object == F_NEXTVAL && is_sweep_due()) {
            sweep_sequences();
        }
    } else if (catalog == RelationRelationId && part == 0) {
        if (access == OAT_POST_CREATE && is_sweep_due()) {
            notice_origin();  // so that a sequence which is created from now on skips nothing
        } else if (access == OAT_DROP && get_rel_relkind(object) == RELKIND_SEQUENCE &&
                   get_rel_persistence(object) == RELPERSISTENCE_PERMANENT && is_sweep_due()) {
            sweep_sequences();
        }
    }
}

}  // namespace

void install_protection_hooks() {
    is_preloaded = true;
    next_executor_start = std::exchange(ExecutorStart_hook, start_executor);
    next_process_utility = std::exchange(ProcessUtility_hook, process_utility);
    next_object_access = std::exchange(object_access_hook, access_object);
}

IDGEN_FUNCTION(idgen_protect_sequences) {
    const bool is_on = DatumGetBool(required_argument(fcinfo, 0, "enable"));
    PreventCommandIfReadOnly("idgen.protect_sequences()");
    if (!may_advance(find_origin())) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of the database to protect its sequences"));
    }
    if (is_on && !is_preloaded) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot protect sequences, since pg_idgen is not preloaded"),
                errhint("Add pg_idgen to shared_preload_libraries on the primary and its standbys, "
                        "and restart them."));
    }
    record_protection(is_on);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_protection) {
    return form_row(result_row_type(fcinfo),
                    {BoolGetDatum(read_origin().protects_sequences), BoolGetDatum(is_preloaded)});
}

// It does only what the next draw would, so anybody may call it.
IDGEN_FUNCTION(idgen_sweep_sequences) {
    if (look_at_origin()) {
        sweep_sequences();
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
