// Creating, altering and dropping generators.
//
// Every definition goes in as an INSERT into its catalog table, from these functions or from a
// restore, and the table's trigger does the rest.
#pragma once

#include "generator/definition/definition.h"

namespace idgen {

// The definition that a call of *_create spells out: each argument is named after its option.
Definition definition_from_call(const DefinedKind& kind, FunctionCallInfo fcinfo);

// The rest of *_create. The first ID of the new counter is at least `start`.
void create_generator(const Definition& definition, std::int64_t start, FunctionCallInfo fcinfo);

// The same for a kind whose relation is made by `command`.
void create_definition(const Definition& definition, const char* command, FunctionCallInfo fcinfo);

// The bodies of *_alter and *_set. They return a definition with only the values that were given.
Definition alter_generator(const DefinedKind& kind, FunctionCallInfo fcinfo);
Definition set_option(const DefinedKind& kind, FunctionCallInfo fcinfo);

// The body of *_drop.
void drop_generator(const DefinedKind& kind, FunctionCallInfo fcinfo);

// For the owner. It waits for every transaction that has drawn, and keeps out new ones until the
// change is committed and they can hear of it.
Oid lock_to_alter(ObjectName object);

[[noreturn]] void refuse_change(const Definition& definition, const Option& option);

// The body of the trigger.
Datum store_definition(FunctionCallInfo fcinfo);

}  // namespace idgen
