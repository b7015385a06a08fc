#include "generator/definition/catalog.h"

#include "server/subtransaction.h"

namespace idgen {
namespace {

// Calls `found` with the object's row, if it has one. SnapshotSelf sees what is committed now, and
// takes no predicate lock, which would make serializable callers fail.
template <typename Found>
void visit_row(ObjectName object, LOCKMODE lock, Found found) {
    Relation catalog = table_open(catalog_of(defined_kind(object.kind)), lock);
    const Oid index = get_relname_relid(psprintf("%s_pkey", RelationGetRelationName(catalog)),
                                        RelationGetNamespace(catalog));
    ScanKeyData key;
    ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_TEXTEQ, text_datum(object.name));
    key.sk_collation = TupleDescAttr(RelationGetDescr(catalog), 0)->attcollation;

    SysScanDesc scan = systable_beginscan(catalog, index, OidIsValid(index), SnapshotSelf, 1, &key);
    if (HeapTuple row = systable_getnext(scan)) {
        found(catalog, row);
    }
    systable_endscan(scan);
    table_close(catalog, lock == AccessShareLock ? lock : NoLock);
}

std::optional<Definition> read_row(ObjectName object) {
    std::optional<Definition> definition;
    visit_row(object, AccessShareLock, [&](Relation catalog, HeapTuple row) {
        definition = Definition::from_row(defined_kind(object.kind), RelationGetDescr(catalog),
                                          heap_copytuple(row));
    });
    return definition;
}

// nullptr if the object has no such key, or it is null.
const char* json_field(Datum json, const char* key) {
    Datum path = CStringGetTextDatum(key);
    bool is_null = false;
    const Datum value = jsonb_get_element(DatumGetJsonbP(json), &path, 1, &is_null, true);
    return is_null ? nullptr : TextDatumGetCString(value);
}

// The comment is the row as a JSON object. One that names another generator is no definition.
std::optional<Definition> read_comment(const DefinedKind& kind, Oid counter) {
    const char* comment = GetComment(counter, RelationRelationId, 0);
    if (comment == nullptr || comment[0] != '{') {
        return std::nullopt;
    }
    const Datum json = DirectFunctionCall1(jsonb_in, CStringGetDatum(comment));
    const char* name = json_field(json, get_attname(catalog_of(kind), 1, false));
    if (name == nullptr || find_counter({kind.id, name}) != counter) {
        return std::nullopt;
    }
    Definition definition(kind, name);
    for (const Option& option : kind.options) {
        if (const char* text = json_field(json, option.name)) {
            definition.set_text(option, text);
        }
    }
    return definition;
}

template <typename Read>
std::optional<Definition> if_valid(Read read) {
    std::optional<Definition> valid;
    try_in_subtransaction(
        [&] {
            const std::optional<Definition> definition = read();
            if (definition) {
                definition->kind().check(*definition);
            }
            valid = definition;
        },
        [](int sqlstate) {
            return ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_DATA_EXCEPTION ||
                   ERRCODE_TO_CATEGORY(sqlstate) == ERRCODE_PROGRAM_LIMIT_EXCEEDED;
        });
    return valid;
}

std::optional<Definition> find_definition(ObjectName object, Oid counter) {
    const DefinedKind& kind = defined_kind(object.kind);
    std::optional<Definition> definition = kind.implied_definition(object, counter);
    if (!definition) {
        definition = read_row(object);
    }
    if (!definition) {
        // A parallel query cannot start a subtransaction, so it hears why a comment is spoiled.
        definition =
            IsInParallelMode() ? read_comment(kind, counter) : valid_comment(kind, counter);
    }
    return definition;
}

// The relations that have the name of one of this kind's counters, in the order of their OIDs.
List* counters_of(const DefinedKind& kind) {
    const std::string_view prefix = kind_info(kind.id).relation_prefix;
    Relation classes = table_open(RelationRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_class_relnamespace, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(get_namespace_oid(kSchema, false)));
    SysScanDesc scan = systable_beginscan(classes, InvalidOid, false, nullptr, 1, &key);
    List* counters = NIL;
    while (HeapTuple row = systable_getnext(scan)) {
        const auto* form = reinterpret_cast<Form_pg_class>(GETSTRUCT(row));
        if (form->relkind == kind_info(kind.id).relkind &&
            std::string_view(NameStr(form->relname)).starts_with(prefix)) {
            counters = lappend_oid(counters, form->oid);
        }
    }
    systable_endscan(scan);
    table_close(classes, AccessShareLock);
    list_sort(counters, list_oid_cmp);
    return counters;
}

const DefinedKind& kind_of_row_type(Oid type) {
    for (const DefinedKind* kind : defined_kinds()) {
        if (kind->catalog != nullptr && get_rel_type_id(catalog_of(*kind)) == type) {
            return *kind;
        }
    }
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("type %s is not the row type of a catalog of pg_idgen", format_type_be(type)));
}

}  // namespace

Oid catalog_of(const DefinedKind& kind) {
    return RangeVarGetRelid(makeRangeVar(pstrdup(kSchema), pstrdup(kind.catalog), -1), NoLock,
                            false);
}

TupleDesc catalog_row_type(const DefinedKind& kind) {
    return lookup_rowtype_tupdesc_copy(get_rel_type_id(catalog_of(kind)), -1);
}

bool has_definition(ObjectName object, Oid counter) {
    return find_definition(object, counter).has_value();
}

Definition read_definition(ObjectName object, Oid counter) {
    const std::optional<Definition> definition = find_definition(object, counter);
    if (!definition) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("%s has a counter but no definition", describe(object)),
                errhint("Call %screate() with the options that it had. It keeps its position.",
                        object.info().function_prefix));
    }
    return *definition;
}

std::optional<Definition> valid_definition(ObjectName object, Oid counter) {
    return if_valid([&] { return std::optional(read_definition(object, counter)); });
}

std::optional<Definition> valid_row(ObjectName object) {
    return if_valid([&] { return read_row(object); });
}

std::optional<Definition> valid_comment(const DefinedKind& kind, Oid counter) {
    return if_valid([&] { return read_comment(kind, counter); });
}

void delete_row(ObjectName object) {
    // The row may have been written earlier in the same command.
    CommandCounterIncrement();
    visit_row(object, RowExclusiveLock,
              [](Relation catalog, HeapTuple row) { simple_heap_delete(catalog, &row->t_self); });
}

// Teams commit their schema dumps, so the text must not depend on the server or on the connection.
void write_comment(const Definition& definition, Oid counter) {
    const int settings = NewGUCNestLevel();
    for (const auto& [name, value] :
         {std::pair("IntervalStyle", "postgres"), std::pair("extra_float_digits", "1")}) {
        set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
    }
    Definition portable = definition;
    for (const Option& option : definition.kind().options) {
        if (option.change == Option::kByServer) {
            portable.set(option, std::nullopt);
        }
    }
    TupleDesc type = catalog_row_type(definition.kind());
    const Datum json =
        DirectFunctionCall1(row_to_json, heap_copy_tuple_as_datum(portable.to_row(type), type));
    AtEOXact_GUC(true, settings);
    CreateComments(counter, RelationRelationId, 0, TextDatumGetCString(json));
}

// The definitions in effect, of the kind whose catalog has the argument's row type.
IDGEN_FUNCTION(idgen_definitions) {
    const DefinedKind& kind = kind_of_row_type(get_fn_expr_argtype(fcinfo->flinfo, 0));
    TupleDesc type = catalog_row_type(kind);
    List* counters = counters_of(kind);
    auto* is_listed = static_cast<bool*>(palloc0(list_length(counters) + 1));
    ResultSet result(fcinfo);

    const auto add = [&](const Definition& definition) {
        const Oid counter = find_counter(definition.object());
        const int index = sorted_oid_index(counters, counter);
        if (index >= 0 && !std::exchange(is_listed[index], true)) {
            result.add({heap_copy_tuple_as_datum(definition.to_row(type), type),
                        ObjectIdGetDatum(counter)});
        }
    };

    if (ObjectName{kind.id, kBuiltInName}.is_built_in()) {
        add(Definition(kind, kBuiltInName));
    }
    Relation catalog = table_open(catalog_of(kind), AccessShareLock);
    SysScanDesc scan =
        systable_beginscan(catalog, InvalidOid, false, GetActiveSnapshot(), 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        CHECK_FOR_INTERRUPTS();
        add(Definition::from_row(kind, RelationGetDescr(catalog), row));
    }
    systable_endscan(scan);
    table_close(catalog, NoLock);

    for (int i = 0; i < list_length(counters); ++i) {
        CHECK_FOR_INTERRUPTS();
        if (!is_listed[i]) {
            if (const auto definition = valid_comment(kind, list_nth_oid(counters, i))) {
                add(*definition);
            }
        }
    }
    return 0;
}

}  // namespace idgen
