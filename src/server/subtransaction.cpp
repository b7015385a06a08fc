#include "server/subtransaction.h"

namespace idgen {

bool try_in_subtransaction(void (*action)(void*), void* argument,
                           bool (*is_foreseen)(int sqlstate)) {
    MemoryContext context = CurrentMemoryContext;
    ResourceOwner owner = CurrentResourceOwner;
    volatile bool succeeded = true;

    BeginInternalSubTransaction(nullptr);
    MemoryContextSwitchTo(context);
    PG_TRY();
    {
        action(argument);
        ReleaseCurrentSubTransaction();
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        ErrorData* error = CopyErrorData();
        FlushErrorState();
        RollbackAndReleaseCurrentSubTransaction();
        if (!is_foreseen(error->sqlerrcode)) {
            CurrentResourceOwner = owner;
            ReThrowError(error);
        }
        succeeded = false;
    }
    PG_END_TRY();
    MemoryContextSwitchTo(context);
    CurrentResourceOwner = owner;
    return succeeded;
}

}  // namespace idgen
