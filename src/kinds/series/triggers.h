// How an attachment is stored: as two triggers, which the server dumps, copies to partitions, and
// keeps in step with renamed columns.
//
//   NAME         BEFORE INSERT OR UPDATE WHEN (true OR ROW(number, ...) IS NULL). It draws. That
//                row lists the columns and the condition, and the arguments after the series' name
//                say what each is. So it needs no other trigger, which a restore may not have made.
//   NAME_stored  AFTER INSERT OR UPDATE. Its condition tells us that the row went in.
//
// Databases and dumps also hold the attachments of 1.1. Their triggers have one argument, those two
// are for INSERT alone, and the columns are the list of a third: NAME_kept, AFTER UPDATE OF.
#pragma once

#include "server/pg.h"

namespace idgen {

enum class Role { kNumber, kScope, kTime, kLabel, kCondition };

// One item of the row, as SQL in which the table is called new.
struct Item {
    Role role;
    const char* text;
};

// For a table and all its partitions, which the caller has locked. Returns NAME.
const char* create_triggers(const List* family, std::string_view series,
                            std::span<const Item> items);

std::span<const Trigger> triggers_of(Relation table);

// The relation cache may free its own whenever a catalog is read.
const Trigger* copy_trigger(const Trigger& trigger);

// Is it any trigger of an attachment, or the one that draws?
bool is_of_attachment(const Trigger& trigger);
bool is_drawing(const Trigger& trigger);

inline bool is_of_1_1(const Trigger& trigger) {
    return trigger.tgnargs == 1;
}

// nullptr if it is missing.
const Trigger* find_trigger(Relation table, std::string_view name, std::string_view suffix = "");

// Refuses a companion that is missing, or would not fire with the trigger that draws.
const Trigger& require_companion(Relation table, const Trigger& drawing, std::string_view suffix);

// The expressions of a trigger's row, the number's first, and the role of each. Refuses a trigger
// that create_triggers() would not make. The caller must not change them.
List* items_of(const Trigger& drawing);
Role role_of(const Trigger& drawing, int item);

// The column that an item other than the condition stands for.
AttrNumber position_of(const void* item);

}  // namespace idgen
