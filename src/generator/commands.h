// Creating, altering and dropping generators.
//
// Every definition goes in as an INSERT into its catalog table, from these functions or from a
// restore, and the table's trigger does the rest.
#pragma once

#include "generator/definition.h"

namespace idgen {

// The definition that a *_create call spells out: each argument is named after its column.
Definition definition_from_call(Kind kind, FunctionCallInfo fcinfo);

// The rest of *_create. The first ID of the new counter is at least `start`.
void create_generator(Kind kind, const Definition& definition, std::int64_t start,
                      FunctionCallInfo fcinfo);

// The bodies of *_alter, *_drop and the trigger. `check` refuses a bad definition.
void alter_generator(Kind kind, FunctionCallInfo fcinfo);
void drop_generator(Kind kind, FunctionCallInfo fcinfo);
Datum store_definition(Kind kind, FunctionCallInfo fcinfo, void (*check)(const Definition&));

}  // namespace idgen
