// Lets COPY store rows in batches although their defaults draw IDs.
//
// COPY stores rows one by one if a default is volatile, since it might read the table being loaded.
// No draw does, but only nextval is excused. A draw cannot be declared STABLE, or ADD COLUMN would
// give every row the same ID. So outside a query, a support function turns draw(arguments) into
//
//     draw_twin(<internal>, draw, CASE WHEN CURRENT_TIMESTAMP IS NULL THEN <nextval> END,
//     arguments)
//
// The twin is STABLE and calls the draw. The CASE is the marker. Its NextValueExpr is never
// reached, whatever the draw returns, and no simplification removes it. COPY overlooks that node,
// and every other test for volatile or mutable expressions finds it.
#include "citus/cluster.h"

namespace idgen {
namespace {

// The twin's arguments. SQL has no value of type internal, so the first keeps it from calling.
enum Argument { kInternal, kDraw, kMarker, kFirstOfDraw };

// Beside the support function. An expression may be kept and run by another role, as a domain's
// constraint is, so the twin is of use only if every role may call it.
Oid find_twin(Oid support) {
    const std::array<Oid, 2> types = {INTERNALOID, ANYOID};
    const Oid twin =
        GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum("draw_twin"),
                        PointerGetDatum(buildoidvector(types.data(), types.size())),
                        ObjectIdGetDatum(get_func_namespace(support)));
    return OidIsValid(twin) && may_execute(twin, ACL_ID_PUBLIC) ? twin : InvalidOid;
}

CaseExpr* make_marker() {
    SQLValueFunction* now = makeNode(SQLValueFunction);
    now->op = SVFOP_CURRENT_TIMESTAMP;
    now->type = TIMESTAMPTZOID;
    now->typmod = -1;
    now->location = -1;

    NullTest* never = makeNode(NullTest);
    never->arg = &now->xpr;
    never->nulltesttype = IS_NULL;
    never->location = -1;

    NextValueExpr* next_value = makeNode(NextValueExpr);
    next_value->typeId = INT8OID;

    CaseWhen* branch = makeNode(CaseWhen);
    branch->expr = &never->xpr;
    branch->result = &next_value->xpr;
    branch->location = -1;

    CaseExpr* marker = makeNode(CaseExpr);
    marker->casetype = INT8OID;
    marker->args = lappend(NIL, branch);
    marker->defresult = &makeNullConst(INT8OID, -1, InvalidOid)->xpr;
    marker->location = -1;
    return marker;
}

FuncExpr* with_function(const FuncExpr& call, Oid function, List* arguments) {
    return makeFuncExpr(function, call.funcresulttype, arguments, call.funccollid, call.inputcollid,
                        COERCE_EXPLICIT_CALL);
}

FuncExpr* call_through(Oid twin, const FuncExpr& call) {
    List* arguments = lappend(NIL, makeNullConst(INTERNALOID, -1, InvalidOid));
    arguments = lappend(arguments, makeConst(REGPROCEDUREOID, -1, InvalidOid, sizeof(Oid),
                                             ObjectIdGetDatum(call.funcid), false, true));
    arguments = lappend(arguments, make_marker());
    return with_function(call, twin, list_concat(arguments, call.args));
}

bool has_next_value(Node* node, void* /*context*/) {
    if (node != nullptr && IsA(node, NextValueExpr)) {
        return !OidIsValid(reinterpret_cast<NextValueExpr*>(node)->seqid);  // not an identity's
    }
    return node != nullptr && walk_expression(node, has_next_value, nullptr);
}

// SQL cannot write a marker. If a later server simplified it away, the twin might be run once for
// many rows, and has to fail instead.
bool has_marker(const Node* call) {
    const List* arguments = call != nullptr && IsA(call, FuncExpr)
                                ? reinterpret_cast<const FuncExpr*>(call)->args
                                : NIL;
    return list_length(arguments) > kMarker &&
           has_next_value(static_cast<Node*>(list_nth(arguments, kMarker)), nullptr);
}

// Does for the draw what the executor does before it first calls a function.
pg_noinline FmgrInfo* prepare_draw(FunctionCallInfo fcinfo) {
    const FmgrInfo& twin = *fcinfo->flinfo;
    if (!has_marker(twin.fn_expr)) {
        elog(ERROR, "draw_twin was called without its marker");
    }
    const Oid function = PG_GETARG_OID(kDraw);
    if (!may_execute(function, GetUserId())) {
        aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
    }
    InvokeFunctionExecuteHook(function);

    MemoryContext caller = MemoryContextSwitchTo(twin.fn_mcxt);
    auto* draw = static_cast<FmgrInfo*>(palloc(sizeof(FmgrInfo)));
    fmgr_info(function, draw);
    // A draw looks here to learn which of its arguments are literals.
    const auto& call = *reinterpret_cast<const FuncExpr*>(twin.fn_expr);
    draw->fn_expr = reinterpret_cast<Node*>(
        with_function(call, function, list_copy_tail(call.args, kFirstOfDraw)));
    MemoryContextSwitchTo(caller);
    return draw;
}

}  // namespace

IDGEN_FUNCTION(idgen_draw_support) {
    const auto* request = reinterpret_cast<SupportRequestSimplify*>(PG_GETARG_POINTER(0));
    // COPY passes no root. Planning a query does, and so does estimating, which runs what is
    // STABLE.
    if (!IsA(request, SupportRequestSimplify) || request->root != nullptr) {
        PG_RETURN_POINTER(nullptr);
    }
    // Citus passes none for parts of queries either, and refuses some that then have a marker.
    // Its shards have batches anyway, since they get rows with their defaults filled in.
    if (citus::local_group()) {
        PG_RETURN_POINTER(nullptr);
    }
    // A call that the executor will refuse stays as it is, and so fails even if there are no rows.
    const FuncExpr& call = *request->fcall;
    const Oid twin = find_twin(fcinfo->flinfo->fn_oid);
    PG_RETURN_POINTER(OidIsValid(twin) && may_execute(call.funcid, GetUserId())
                          ? call_through(twin, call)
                          : nullptr);
}

IDGEN_FUNCTION(idgen_draw_twin) {
    if (unlikely(fcinfo->flinfo->fn_extra == nullptr)) {
        fcinfo->flinfo->fn_extra = prepare_draw(fcinfo);
    }
    auto* draw = static_cast<FmgrInfo*>(fcinfo->flinfo->fn_extra);
    LOCAL_FCINFO(call, FUNC_MAX_ARGS);
    InitFunctionCallInfoData(*call, draw, static_cast<short>(PG_NARGS() - kFirstOfDraw),
                             PG_GET_COLLATION(), nullptr, nullptr);
    for (int i = 0; i < call->nargs; ++i) {
        call->args[i] = fcinfo->args[kFirstOfDraw + i];
        if (call->args[i].isnull && draw->fn_strict) {
            PG_RETURN_NULL();
        }
    }
    PgStat_FunctionCallUsage usage;
    pgstat_init_function_usage(call, &usage);
    const Datum id = FunctionCallInvoke(call);
    pgstat_end_function_usage(&usage, true);
    fcinfo->isnull = call->isnull;
    return id;
}

}  // namespace idgen
