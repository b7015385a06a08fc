// Creating, altering and dropping generators.
//
// Every definition goes in as an INSERT into its catalog table, from these functions or from a
// restore, and the table's trigger does the rest.
#pragma once

#include "generator/definition.h"

namespace idgen {

// The definition that a call spells out: each argument is named after its column. The other
// columns are NULL.
Definition definition_from_call(Kind kind, FunctionCallInfo fcinfo);

// The rest of *_create. The first ID of the new counter is at least `start`.
void create_generator(Kind kind, const Definition& definition, std::int64_t start,
                      FunctionCallInfo fcinfo);

// The bodies of *_alter and *_drop.
void alter_generator(Kind kind, FunctionCallInfo fcinfo);
void drop_generator(Kind kind, FunctionCallInfo fcinfo);

// The body of the trigger. `accept` refuses a bad definition, and returns the one to store.
Datum store_definition(Kind kind, FunctionCallInfo fcinfo, Definition (*accept)(const Definition&));

}  // namespace idgen
