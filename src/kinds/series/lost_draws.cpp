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

bool has_rechecked(void* node) {
    const auto* modify = static_cast<ModifyTableState*>(node);
    return IsA(modify, ModifyTableState) && modify->operation != CMD_DELETE &&
           modify->mt_epqstate.recheckestate != nullptr;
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
    // A row that was deleted meanwhile is not checked again. A subquery may draw many for one row.
    const std::uint64_t draws = draw->memory == state.es_query_cxt ? draw->draws : 1;
    return has_rechecked(query.planstate) ||
           (query.operation == CMD_UPDATE && query.plannedstmt->subplans == NIL &&
            draws > state.es_processed);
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
