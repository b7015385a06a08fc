// Which columns a series can use, and their values as text.
#pragma once

#include "server/datum.h"

namespace idgen {

struct AttachedColumn {
    AttrNumber position = InvalidAttrNumber;
    Oid base_type = InvalidOid;

    explicit operator bool() const { return position != InvalidAttrNumber; }
    [[nodiscard]] bool holds_text() const;
    [[nodiscard]] bool holds_time() const;
    [[nodiscard]] Column value_in(TupleTableSlot* row) const;
    // What a cast to text would give. That depends on no setting, except for a time.
    [[nodiscard]] std::optional<std::string_view> text_in(TupleTableSlot* row) const;
};

// Each refuses a column that cannot serve.
AttachedColumn any_column(Relation table, AttrNumber position);
AttachedColumn number_column(Relation table, AttrNumber position);
AttachedColumn scope_column(Relation table, AttrNumber position);
AttachedColumn time_column(Relation table, AttrNumber position);
AttachedColumn label_column(Relation table, AttrNumber position);

// A default would look like a number that the row supplies.
void require_no_default(Relation table, AttrNumber position);

// Refuses a name that no column has.
AttrNumber column_named(Relation table, const char* name);

}  // namespace idgen
