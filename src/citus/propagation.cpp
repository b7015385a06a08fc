#include "citus/propagation.h"

#include "citus/cluster.h"
#include "server/datum.h"
#include "server/roles.h"

namespace idgen::citus {
namespace {

// A series counts in one place, and Citus deals with users' own sequences.
constexpr std::array kSharedKinds = {Kind::kSegment, Kind::kSnowflake, Kind::kKey};

// Citus' own way of changing one node alone, which a worker also uses to follow the coordinator.
bool is_local_change() {
    const char* propagation = GetConfigOption("citus.enable_ddl_propagation", true, false);
    return propagation != nullptr && strcmp(propagation, "off") == 0 && superuser();
}

bool must_propagate(const char* object) {
    if (!is_distributed() || is_local_change()) {
        return false;
    }
    if (is_worker()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot change %s on a Citus worker", object),
                errhint("Do it on the coordinator, and every node follows."));
    }
    return true;
}

struct WorkerError {
    MemoryContext context;
    ErrorData* first = nullptr;
};

// Citus passes a worker's error on as a warning, and fails only at the commit.
void keep_worker_error(void* argument) {
    auto* error = static_cast<WorkerError*>(argument);
    const int category = ERRCODE_TO_CATEGORY(geterrcode());
    if (error->first == nullptr && category != ERRCODE_SUCCESSFUL_COMPLETION &&
        category != ERRCODE_WARNING) {
        MemoryContext previous = MemoryContextSwitchTo(error->context);
        error->first = CopyErrorData();
        MemoryContextSwitchTo(previous);
    }
}

// run_command_on_workers() would commit at once. Citus exports this function, which joins the
// distributed transaction, but does not declare it in SQL.
PGFunction find_sender() {
    const auto sender = reinterpret_cast<PGFunction>(load_external_function(
        "$libdir/citus", "execute_command_on_remote_nodes_as_user", false, nullptr));
    if (sender == nullptr) {
        ereport(
            ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("distributing generators and keys needs Citus 13.1 or later"),
            errdetail("This server has Citus %s.", GetConfigOption("citus.version", false, false)));
    }
    return sender;
}

void send_to_workers(const char* command) {
    const PGFunction execute = find_sender();
    const Oid owner = extension_owner();
    WorkerError error{CurrentMemoryContext};
    run_restricted(owner, 0, [&] {
        // Then the warning is raised, but no client sees it beside the error.
        set_for_action("client_min_messages", "error");
        set_for_action("log_min_messages", "warning");
        ErrorContextCallback listener{error_context_stack, keep_worker_error, &error};
        error_context_stack = &listener;
        DirectFunctionCall2(execute, CStringGetTextDatum(command),
                            CStringGetTextDatum(GetUserNameFromId(owner, false)));
        error_context_stack = listener.previous;
    });
    if (error.first != nullptr) {
        error.first->elevel = ERROR;
        ThrowErrorData(error.first);
    }
}

// Calls `setter` on each worker with the value that `getter` has here. That may hold a secret, so
// it goes by COPY, as one of Citus' intermediate results, and is in no statement's text. Only this
// role in this distributed transaction can read it.
void copy_state(const char* getter, const char* setter) {
    first_row(psprintf("SELECT broadcast_intermediate_result('pg_idgen', %s)",
                       quote_literal_cstr(psprintf("SELECT idgen_internal.%s", getter))));
    send_to_workers(
        psprintf("SELECT idgen_internal.%s(state) FROM pg_catalog.read_intermediate_result("
                 "'pg_idgen', 'binary') AS result (state pg_catalog.jsonb)",
                 setter));
}

// As Citus does after it has created a function: later statements of this transaction then use one
// connection to each worker, and see what was done through it.
void use_one_connection() {
    set_config_option("citus.multi_shard_modify_mode", "sequential", PGC_USERSET, PGC_S_SESSION,
                      GUC_ACTION_LOCAL, true, 0, false);
}

const char* kind_and_name(ObjectName object) {
    return psprintf("'%s'::pg_catalog.text, %s::pg_catalog.text", object.info().name,
                    quote_literal_cstr(c_string(object.name)));
}

bool is_shared(Kind kind) {
    return std::find(kSharedKinds.begin(), kSharedKinds.end(), kind) != kSharedKinds.end();
}

}  // namespace

void propagate_object(ObjectName object) {
    if (is_shared(object.kind) && must_propagate(describe(object))) {
        copy_state(psprintf("citus_object(%s)", kind_and_name(object)), "citus_set_object");
        use_one_connection();
    }
}

void propagate_relation(const char* name) {
    const auto is_its_kind = [&](Kind kind) {
        return std::string_view(name).starts_with(kind_info(kind).relation_prefix);
    };
    if (std::any_of(kSharedKinds.begin(), kSharedKinds.end(), is_its_kind) &&
        must_propagate(quote_qualified_identifier(kSchema, name))) {
        // Concurrent changes must reach the workers in their order here, and GRANT locks nothing.
        RangeVarGetRelid(makeRangeVar(pstrdup(kSchema), pstrdup(name), -1),
                         ShareUpdateExclusiveLock, true);
        copy_state(psprintf("citus_relation(%s::name)", quote_literal_cstr(name)),
                   "citus_set_relation");
        use_one_connection();
    }
}

void propagate_advance(ObjectName object, std::int64_t past) {
    if (is_shared(object.kind) && is_distributed() && !is_worker() && !is_local_change()) {
        send_to_workers(psprintf("SELECT idgen_internal.advance(%s, '%s'::pg_catalog.int8, true)",
                                 kind_and_name(object), decimal(past)));
    }
}

IDGEN_FUNCTION(idgen_citus_send_all) {
    if (!superuser() || !is_distributed() || is_worker()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("function must be called by idgen.distribute()"));
    }
    copy_state("citus_objects()", "citus_set_objects");
    use_one_connection();
    PG_RETURN_VOID();
}

}  // namespace idgen::citus
