#include "kinds/series/lost_draws.h"

namespace idgen {
namespace {

struct LastDraw {
    TransactionId transaction;
    CommandId command;
    MemoryContext memory;  // of the statement or function that has the call
    std::uint64_t draws;   // by that call so far
};

// For each depth of triggers, since what a statement's triggers draw is not its own.
std::array<LastDraw, 16> last_draws{};
ExecutorFinish_hook_type next_hook = nullptr;

LastDraw* last_draw() {
    LOCAL_FCINFO(call, 0);
    InitFunctionCallInfoData(*call, nullptr, 0, InvalidOid, nullptr, nullptr);
    const auto depth = static_cast<std::size_t>(DatumGetInt32(pg_trigger_depth(call)));
    return depth < last_draws.size() ? &last_draws[depth] : nullptr;
}

bool has_volatile_values(const Plan* plan) {
    while (!contain_volatile_functions(reinterpret_cast<Node*>(plan->targetlist))) {
        const List* parts =
            IsA(plan, Append) ? reinterpret_cast<const Append*>(plan)->appendplans : NIL;
        if (parts == NIL) {
            return false;
        }
        plan = static_cast<Plan*>(linitial(parts));
    }
    return true;
}

// Does it update rows, to values that may be drawn before the row is locked? A MERGE may.
bool may_draw_early(const void* node) {
    const auto* modify = static_cast<const ModifyTableState*>(node);
    return IsA(modify, ModifyTableState) && modify->operation != CMD_DELETE &&
           modify->operation != CMD_INSERT &&
           (modify->operation != CMD_UPDATE || has_volatile_values(outerPlan(modify->ps.plan)));
}

bool has_rechecked(const void* node) {
    return may_draw_early(node) &&
           static_cast<const ModifyTableState*>(node)->mt_epqstate.recheckestate != nullptr;
}

bool has_lost_a_draw(const QueryDesc& query) {
    const EState& state = *query.estate;
    if (query.operation == CMD_SELECT && state.es_auxmodifytables == NIL) {
        return false;
    }
    const LastDraw* draw = last_draw();
    if (draw == nullptr || !TransactionIdIsValid(draw->transaction) ||
        draw->transaction != GetTopTransactionIdIfAny() || draw->command < state.es_output_cid) {
        return false;
    }
    for (int i = 0; i < list_length(state.es_auxmodifytables); ++i) {
        if (has_rechecked(list_nth(state.es_auxmodifytables, i))) {
            return true;
        }
    }
    if (has_rechecked(query.planstate)) {
        return true;
    }
    // A row that was deleted meanwhile is not checked again, so it shows only in the count of rows.
    if (!query.plannedstmt->canSetTag || state.es_auxmodifytables != NIL) {
        return false;
    }
    const bool is_own = draw->memory == state.es_query_cxt;
    if (state.es_processed == 0) {
        return may_draw_early(query.planstate) || (is_own && query.operation == CMD_UPDATE);
    }
    // A subquery or a function may draw many numbers for one row.
    return is_own && may_draw_early(query.planstate) && query.plannedstmt->subplans == NIL &&
           draw->draws > state.es_processed;
}

void finish_statement(QueryDesc* query) {
    (next_hook != nullptr ? next_hook : standard_ExecutorFinish)(query);
    if (has_lost_a_draw(*query)) {
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("an update drew a number from a series and did not store it"),
                errdetail("Another transaction changed the row meanwhile, a trigger skipped it, "
                          "or a join gave it twice."),
                errhint("Retry the transaction. A column that is attached with only_when needs "
                        "no retry."));
    }
}

}  // namespace

void note_draw_by_call(FmgrInfo& call) {
    static bool is_hooked = false;
    if (!std::exchange(is_hooked, true)) {
        next_hook = std::exchange(ExecutorFinish_hook, finish_statement);
    }
    if (call.fn_extra == nullptr) {
        call.fn_extra = MemoryContextAllocZero(call.fn_mcxt, sizeof(std::uint64_t));
    }
    if (LastDraw* draw = last_draw()) {
        // Once a command's ID is used, every later statement has a higher one.
        *draw = {GetTopTransactionId(), GetCurrentCommandId(true), call.fn_mcxt,
                 ++*static_cast<std::uint64_t*>(call.fn_extra)};
    }
}

}  // namespace idgen
