// Rows that have passed our BEFORE trigger, and may yet be skipped by ON CONFLICT or a later one.
//
// The number of a skipped row goes back before the next row draws, so it leaves no hole:
//
// - An AFTER trigger runs at the end of the statement, but the server tests its condition as soon
//   as a row is stored. Ours notes that, and returns false, so that no event is queued.
// - A trigger's result lives in the executor's per-tuple memory, which is therefore reset only when
//   the row is done with. A callback on that memory gives the number back if nothing was noted.
//
// The trigger and the conditions all run in that memory context, and a nested statement has
// another, so it also tells whose row is meant. It is shared by the parts of a WITH statement, by
// the INSERT and the UPDATE of ON CONFLICT, and by both ends of a move between partitions.
#pragma once

#include "kinds/series/series.h"
#include "server/datum.h"

namespace idgen {

class Filler;

struct Draw {
    const Series* series;
    CountKey count;
    std::int64_t number;
};

struct Pending {
    Filler* filler;
    TupleTableSlot* row;
    bool is_update;
    bool is_counted;  // it has had this number, scope and time since before the statement
    Column value;     // a copy of its number as our trigger left it
    std::optional<Draw> draw{};  // until the row is stored

    bool is_open = true;
    bool is_moving = false;  // to another partition, whose trigger now watches it
    Pending* outer = nullptr;
    MemoryContext memory = nullptr;
    MemoryContextCallback on_reset{};
    SubTransactionId subtransaction = InvalidSubTransactionId;
};

// Keeps a copy in the current memory, until that is reset.
Pending& add_pending(const Pending& pending);

// For a row that was not stored. Refuses if its number cannot go back.
void give_up(Pending& pending);

const char* describe_draw(const Draw& draw);

// One for each attached column of each nested statement, so the list is short.
Pending* innermost_pending();

// Those of the current memory, open or not, the latest first.
template <typename Visit>
void each_pending_of_row(Visit visit) {
    MemoryContext memory = CurrentMemoryContext;
    for (Pending* pending = innermost_pending(); pending != nullptr; pending = pending->outer) {
        if (pending->memory == memory) {
            visit(*pending);
        }
    }
}

}  // namespace idgen
