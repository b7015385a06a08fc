#include "generator/binding/dropped_states.h"

#include "generator/settled/writers.h"

namespace idgen {
namespace {

List* dropped = NIL;  // of StateKey, in the transaction's memory

// It runs while the transaction still has its locks, and after the commit it must not fail.
void end_transaction(XactEvent event, void* /*argument*/) {
    if (event == XACT_EVENT_PRE_COMMIT) {
        // A rollback to a savepoint may have brought a counter back.
        for (int i = 0; i < list_length(dropped); ++i) {
            auto& key = *static_cast<StateKey*>(list_nth(dropped, i));
            key = state_key(key.counter) == key ? StateKey{} : key;
        }
    } else if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT ||
               event == XACT_EVENT_PREPARE) {
        const List* keys = std::exchange(dropped, NIL);
        for (int i = 0; event == XACT_EVENT_COMMIT && i < list_length(keys); ++i) {
            const StateKey key = *static_cast<StateKey*>(list_nth(keys, i));
            // The callback that releases this transaction's holds may run after this one.
            forget_own_holds(key);
            free_state(key);
        }
    }
}

}  // namespace

void free_state_at_commit(StateKey key) {
    static bool is_watching = false;
    if (!is_watching) {
        RegisterXactCallback(end_transaction, nullptr);
        is_watching = true;
    }
    // This also attaches the shared memory, which could fail.
    inspect_state(key, [&](const SharedState& /*state*/) {
        MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
        dropped = lappend(dropped, new (palloc(sizeof(StateKey))) StateKey(key));
        MemoryContextSwitchTo(caller);
    });
}

}  // namespace idgen
