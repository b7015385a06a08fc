// Where definitions are kept: a row of the kind's catalog table, and a copy in the comment of the
// counter, which stands in when a schema-only dump has left the row out.
#pragma once

#include "generator/definition/definition.h"

namespace idgen {

Oid catalog_of(const DefinedKind& kind);
TupleDesc catalog_row_type(const DefinedKind& kind);

bool has_definition(ObjectName object, Oid counter);

// The caller holds a lock on the counter, so this is the present definition under any isolation
// level. Refuses a counter that has none.
Definition read_definition(ObjectName object, Oid counter);

// The same, or nothing if it makes no sense. One such generator must not hide the others.
std::optional<Definition> valid_definition(ObjectName object, Oid counter);

// Each of the two alone, or nothing if it is missing or makes no sense. A dump can bring any
// comment, and that must break nothing for anybody.
std::optional<Definition> valid_row(ObjectName object);
std::optional<Definition> valid_comment(const DefinedKind& kind, Oid counter);

// Removes the object's row, if there is one. The caller holds a lock that keeps out other writers.
void delete_row(ObjectName object);

void write_comment(const Definition& definition, Oid counter);

}  // namespace idgen
