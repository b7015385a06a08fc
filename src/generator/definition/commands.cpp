#include "generator/definition/commands.h"

#include "catalog/lifecycle.h"
#include "catalog/replication.h"
#include "core/ascii.h"
#include "generator/binding/dropped_states.h"
#include "generator/definition/catalog.h"
#include "server/shared_memory.h"

namespace idgen {
namespace {

ObjectName changeable(ObjectName object) {
    if (object.is_built_in()) {
        ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
                errmsg("%s is built in, and cannot be changed", describe(object)),
                errhint("For other options, create another with %screate().",
                        object.info().function_prefix));
    }
    return object;
}

ObjectName named_by_call(const DefinedKind& kind, FunctionCallInfo fcinfo) {
    return {kind.id, bytes_of(required_argument(fcinfo, 0, kind_info(kind.id).argument))};
}

std::span<char*> argument_names(FunctionCallInfo fcinfo) {
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));
    if (!HeapTupleIsValid(function)) {
        elog(ERROR, "cache lookup failed for function %u", fcinfo->flinfo->fn_oid);
    }
    Oid* types = nullptr;
    char** names = nullptr;
    char* modes = nullptr;
    const int count = get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
    return {names, static_cast<std::size_t>(count)};
}

// Calls `visit(option, value)` for each argument that is named after an option.
template <typename Visit>
void each_option_argument(const Definition& definition, FunctionCallInfo fcinfo, Visit visit) {
    const std::span<char*> names = argument_names(fcinfo);
    for (int i = 1; i < PG_NARGS(); ++i) {
        if (const Option* option = definition.find_option(names[i])) {
            visit(*option, PG_ARGISNULL(i) ? Column() : Column(PG_GETARG_DATUM(i)));
        }
    }
}

const Option& option_named(const DefinedKind& kind, std::string_view name) {
    StringInfoData known;
    initStringInfo(&known);
    for (const Option& option : kind.options) {
        if (equals_in_any_case(trim(name), option.name)) {
            return option;
        }
        if (option.change == Option::kAnyTime) {
            appendStringInfo(&known, "%s%s", known.len > 0 ? ", " : "", option.name);
        }
    }
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("unknown option of a %s: \"%s\"", kind_info(kind.id).noun, printable(name)),
            errhint("The options are %s.", known.data));
}

Definition definition_to_change(ObjectName object, const char* verb) {
    PreventCommandIfReadOnly(psprintf("%s%s()", object.info().function_prefix, verb));
    return read_definition(object, lock_to_alter(object));
}

// A schema-only restore without comments leaves a counter with no definition. Its owner can give it
// one, and it keeps its position.
bool lock_if_undefined(ObjectName object) {
    const auto is_undefined = [&](Oid counter) {
        return OidIsValid(counter) && !has_definition(object, counter);
    };
    // Of two callers, the second waits for the lock and then finds the first one's definition.
    if (!is_undefined(find_object(object, NoLock)) ||
        !is_undefined(find_own_object(object, ShareRowExclusiveLock))) {
        return false;
    }
    ereport(NOTICE, errmsg("%s had no definition, and keeps its position, owner and grants",
                           describe(object)));
    return true;
}

void insert_definition(const Definition& definition) {
    const char* catalog = quote_qualified_identifier(kSchema, definition.kind().catalog);
    TupleDesc row_type = catalog_row_type(definition.kind());
    insert_own_row(psprintf("INSERT INTO %s SELECT ($1).*", catalog), row_type->tdtypeid,
                   heap_copy_tuple_as_datum(definition.to_row(row_type), row_type));
}

}  // namespace

Oid lock_to_alter(ObjectName object) {
    // What ALTER SEQUENCE takes.
    const Oid counter = find_own_object(changeable(object), ShareRowExclusiveLock);
    if (!OidIsValid(counter)) {
        report_missing(object);
    }
    return counter;
}

void refuse_change(const Definition& definition, const Option& option) {
    definition.refuse(
        option.name,
        psprintf("A generator's %s cannot change. Create another generator.", option.name));
}

Definition definition_from_call(const DefinedKind& kind, FunctionCallInfo fcinfo) {
    Definition definition(kind, named_by_call(kind, fcinfo).name);
    each_option_argument(definition, fcinfo, [&](const Option& option, Column value) {
        if (!value && option.default_value != nullptr) {
            report_null(option.name);
        }
        definition.set(option, value);
    });
    return definition;
}

void create_generator(const Definition& definition, std::int64_t start, FunctionCallInfo fcinfo) {
    // Before 17 the anchor shares the server's spare memory with the lock table, which creating
    // thousands of generators in one transaction can use up for good.
    if (!XactReadOnly) {
        shared_area();
    }
    create_definition(definition,
                      psprintf("CREATE SEQUENCE %s MINVALUE 0 START %s",
                               quoted_relation_name(definition.object()), decimal(start)),
                      fcinfo);
}

void create_definition(const Definition& definition, const char* command, FunctionCallInfo fcinfo) {
    const ObjectName object = definition.object();
    const std::span<char*> names = argument_names(fcinfo);
    const auto flag = std::find(names.begin(), names.end(), std::string_view("if_not_exists"));
    const bool if_not_exists = DatumGetBool(
        required_argument(fcinfo, static_cast<int>(flag - names.begin()), "if_not_exists"));

    PreventCommandIfReadOnly(psprintf("%screate()", object.info().function_prefix));
    if (lock_if_undefined(object) || create_object(object, command, if_not_exists)) {
        // A counter that was dropped directly has left its row behind.
        delete_row(object);
        insert_definition(definition);
    }
}

Definition alter_generator(const DefinedKind& kind, FunctionCallInfo fcinfo) {
    Definition given(kind, named_by_call(kind, fcinfo).name);
    Definition definition = definition_to_change(given.object(), "alter");
    each_option_argument(given, fcinfo, [&](const Option& option, Column value) {
        if (value) {
            given.set(option, value);
            definition.set(option, value);
        }
    });
    insert_definition(definition);
    return given;
}

Definition set_option(const DefinedKind& kind, FunctionCallInfo fcinfo) {
    Definition given(kind, named_by_call(kind, fcinfo).name);
    const Option& option = option_named(kind, bytes_of(required_argument(fcinfo, 1, "option")));
    if (!PG_ARGISNULL(2)) {
        given.set_text(option, text_to_cstring(PG_GETARG_TEXT_PP(2)));
    }
    if (option.change != Option::kAnyTime && option.change != Option::kByServer) {
        refuse_change(given, option);
    }
    Definition definition = definition_to_change(given.object(), "set");
    definition.set(option, given.get(option));
    insert_definition(definition);
    return given;
}

void drop_generator(const DefinedKind& kind, FunctionCallInfo fcinfo) {
    const ObjectName object = changeable(named_by_call(kind, fcinfo));
    const bool if_exists = DatumGetBool(required_argument(fcinfo, 1, "if_exists"));
    const bool force = DatumGetBool(required_argument(fcinfo, 2, "force"));
    const Oid counter = prepare_to_drop(object, if_exists, force);
    if (OidIsValid(counter)) {
        if (kind.with_counter() != nullptr) {
            free_state_at_commit(state_key(counter));
        }
        delete_row(object);
        drop_relation(counter);
    }
}

}  // namespace idgen
