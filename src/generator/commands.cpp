#include "generator/commands.h"

#include "catalog/lifecycle.h"
#include "generator/shared_state.h"
#include "server/datum.h"
#include "server/shared_memory.h"

namespace idgen {
namespace {

// What ALTER SEQUENCE takes. It waits for every transaction that has drawn, and keeps out new ones
// until the change is committed and they can hear of it.
constexpr LOCKMODE kAlterLock = ShareRowExclusiveLock;

ObjectName changeable(ObjectName object) {
    if (object.is_built_in()) {
        ereport(ERROR, errcode(ERRCODE_RESERVED_NAME),
                errmsg("%s is built in, and cannot be changed", describe(object)),
                errhint("For other options, create another with snowflake_create()."));
    }
    return object;
}

ObjectName named_by_call(Kind kind, FunctionCallInfo fcinfo) {
    const char* argument = kKinds[static_cast<std::size_t>(kind)].argument;
    return {kind, bytes_of(required_argument(fcinfo, 0, argument))};
}

Oid lock_to_alter(ObjectName object) {
    const Oid counter = find_own_object(changeable(object), kAlterLock);
    if (!OidIsValid(counter)) {
        report_missing(object);
    }
    return counter;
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

// `base` with the value of every argument that is not NULL. The first is the name.
Definition overlay_arguments(const Definition& base, FunctionCallInfo fcinfo) {
    HeapTuple row = base.row();
    const std::span<char*> names = argument_names(fcinfo);
    for (int i = 0; i < PG_NARGS(); ++i) {
        int column = i == 0 ? 1 : SPI_fnumber(base.type(), names[i]);
        if (column > 0 && !PG_ARGISNULL(i)) {
            row = heap_modify_tuple_by_cols(row, base.type(), 1, &column, &fcinfo->args[i].value,
                                            &fcinfo->args[i].isnull);
        }
    }
    return {base.type(), row};
}

void insert_definition(Kind kind, const Definition& definition) {
    const char* catalog = quote_qualified_identifier(kSchema, get_rel_name(catalog_of(kind)));
    Oid type = definition.type()->tdtypeid;
    Datum row = heap_copy_tuple_as_datum(definition.row(), definition.type());
    SPI_connect();
    const int result = SPI_execute_with_args(psprintf("INSERT INTO %s SELECT ($1).*", catalog), 1,
                                             &type, &row, nullptr, false, 0);
    if (result != SPI_OK_INSERT) {
        elog(ERROR, "SPI_execute_with_args failed: %s", SPI_result_code_string(result));
    }
    SPI_finish();
}

}  // namespace

Definition definition_from_call(Kind kind, FunctionCallInfo fcinfo) {
    named_by_call(kind, fcinfo);  // refuses NULL by the argument's name
    TupleDesc type = lookup_rowtype_tupdesc_copy(get_rel_type_id(catalog_of(kind)), -1);
    auto** nulls = static_cast<char**>(palloc0(type->natts * sizeof(char*)));
    const Definition empty(type, BuildTupleFromCStrings(TupleDescGetAttInMetadata(type), nulls));
    return overlay_arguments(empty, fcinfo);
}

void create_generator(Kind kind, const Definition& definition, std::int64_t start,
                      FunctionCallInfo fcinfo) {
    const ObjectName object{kind, definition.name()};
    const std::span<char*> names = argument_names(fcinfo);
    const auto flag = std::find(names.begin(), names.end(), std::string_view("if_not_exists"));
    const bool if_not_exists = DatumGetBool(
        required_argument(fcinfo, static_cast<int>(flag - names.begin()), "if_not_exists"));

    PreventCommandIfReadOnly(psprintf("%screate()", object.info().function_prefix));
    // Before 17 the anchor shares the server's spare memory with the lock table, which creating
    // thousands of generators in one transaction can use up for good.
    shared_area();
    if (create_object(object,
                      psprintf("CREATE SEQUENCE %s MINVALUE 0 START %lld",
                               quoted_relation_name(object), static_cast<long long>(start)),
                      if_not_exists)) {
        insert_definition(kind, definition);
    }
}

void alter_generator(Kind kind, FunctionCallInfo fcinfo) {
    const ObjectName object = named_by_call(kind, fcinfo);
    PreventCommandIfReadOnly(psprintf("%salter()", object.info().function_prefix));
    const Oid counter = lock_to_alter(object);
    insert_definition(kind, overlay_arguments(read_definition(object, counter), fcinfo));
}

void drop_generator(Kind kind, FunctionCallInfo fcinfo) {
    const ObjectName object = changeable(named_by_call(kind, fcinfo));
    const bool if_exists = DatumGetBool(required_argument(fcinfo, 1, "if_exists"));
    const bool force = DatumGetBool(required_argument(fcinfo, 2, "force"));
    const Oid counter = prepare_to_drop(object, if_exists, force);
    if (OidIsValid(counter)) {
        const StateKey key = state_key(counter);
        delete_definition(object);
        drop_relation(counter);
        // The drop has unloaded this connection's generator, and its lock keeps out all others.
        free_state(key);
    }
}

Datum store_definition(Kind kind, FunctionCallInfo fcinfo,
                       Definition (*accept)(const Definition&)) {
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || RelationGetRelid(trigger->tg_relation) != catalog_of(kind) ||
        !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) || !TRIGGER_FIRED_BEFORE(trigger->tg_event)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be the row trigger of its catalog"));
    }
    TupleDesc type = RelationGetDescr(trigger->tg_relation);
    const bool is_update = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event);
    const Definition given(type, is_update ? trigger->tg_newtuple : trigger->tg_trigtuple);
    const ObjectName object{kind, given.name()};
    if (is_update && Definition(type, trigger->tg_trigtuple).name() != object.name) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("a %s cannot be renamed", object.info().noun));
    }

    const Oid counter = lock_to_alter(object);
    const Definition definition = accept(given);
    if (is_update) {
        CommandCounterIncrement();
    } else {
        delete_definition(object);
    }
    copy_to_comment(definition, counter);
    // A change to a user table sends no invalidation of its own.
    CacheInvalidateRelcacheByRelid(counter);
    return PointerGetDatum(definition.row());
}

IDGEN_FUNCTION(idgen_counter) {
    const ObjectName object = object_argument(fcinfo, 0);
    const Oid counter = get_relname_relid(relation_name(object), get_namespace_oid(kSchema, false));
    if (get_rel_relkind(counter) != RELKIND_SEQUENCE) {
        PG_RETURN_NULL();
    }
    PG_RETURN_OID(counter);
}

}  // namespace idgen
