#include "kinds/series/pending.h"

#include "kinds/series/counts.h"

namespace idgen {
namespace {

Pending* innermost = nullptr;

// A rollback undoes the draws themselves.
void close_since(SubTransactionId subtransaction) {
    for (Pending* pending = innermost; pending != nullptr; pending = pending->outer) {
        pending->is_open = pending->is_open && pending->subtransaction < subtransaction;
    }
}

void watch_transactions() {
    static bool is_watching = false;
    if (is_watching) {
        return;
    }
    RegisterXactCallback([](XactEvent, void*) { close_since(TopSubTransactionId); }, nullptr);
    RegisterSubXactCallback(
        [](SubXactEvent event, SubTransactionId ended, SubTransactionId, void*) {
            if (event == SUBXACT_EVENT_ABORT_SUB) {
                close_since(ended);
            }
        },
        nullptr);
    is_watching = true;
}

// The server lets such a callback raise an error. During an abort we only leave the list.
void on_row_done(void* argument) {
    auto* done = static_cast<Pending*>(argument);
    Pending** link = &innermost;
    while (*link != done) {
        link = &(*link)->outer;
    }
    *link = done->outer;

    if (done->is_open && IsTransactionState()) {
        give_up(*done);
    }
}

}  // namespace

Pending& add_pending(const Pending& pending) {
    watch_transactions();
    auto* copy = new (palloc(sizeof(Pending))) Pending(pending);
    copy->outer = std::exchange(innermost, copy);
    copy->memory = CurrentMemoryContext;
    copy->on_reset = {on_row_done, copy, nullptr};
    copy->subtransaction = GetCurrentSubTransactionId();
    MemoryContextRegisterResetCallback(CurrentMemoryContext, &copy->on_reset);
    return *copy;
}

void give_up(Pending& pending) {
    pending.is_open = false;
    if (pending.draw && !give_back_number(pending.draw->count, pending.draw->number)) {
        ereport(ERROR, errcode(ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION),
                errmsg("skipping a row would leave a hole at %s", describe_draw(*pending.draw)),
                errdetail("A trigger or function drew a later number before the row was skipped."),
                errhint("Leave such rows out of the statement, or draw in an AFTER trigger."));
    }
}

const char* describe_draw(const Draw& draw) {
    return psprintf("number %s of %s", decimal(draw.number), describe(draw.series->object()));
}

Pending* innermost_pending() {
    return innermost;
}

}  // namespace idgen
