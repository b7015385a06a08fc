#include "kinds/series/triggers.h"

#include "catalog/object.h"
#include "server/text.h"

namespace idgen {
namespace {

constexpr std::array<std::string_view, 5> kRoleNames = {"number", "scope", "time", "label",
                                                        "only_when"};

[[noreturn]] void refuse_trigger(const Trigger& trigger) {
    ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
            errmsg("trigger \"%s\" was not made by series_attach()", trigger.tgname));
}

// Triggers fire in the order of their names, and ours should see the row as it is stored.
const char* free_name(const List* family) {
    for (int number = 1;; ++number) {
        const char* name = psprintf("zz_series_%d", number);
        bool is_free = true;
        for (int i = 0; is_free && i < list_length(family); ++i) {
            Relation table = table_open(list_nth_oid(family, i), NoLock);
            for (const char* suffix : {"", "_stored", "_kept"}) {
                is_free = is_free && find_trigger(table, name, suffix) == nullptr;
            }
            table_close(table, NoLock);
        }
        if (is_free) {
            return name;
        }
    }
}

// NIL for a condition of any other shape.
List* row_in(const char* condition) {
    const auto* either = static_cast<BoolExpr*>(stringToNode(condition));
    if (!IsA(either, BoolExpr) || !IsA(llast(either->args), NullTest)) {
        return NIL;
    }
    const Expr* row = static_cast<NullTest*>(llast(either->args))->arg;
    return IsA(row, RowExpr) ? reinterpret_cast<const RowExpr*>(row)->args : NIL;
}

// Every statement asks, and a connection meets few different conditions.
List* remembered_row_in(const char* condition) {
    struct Entry {
        std::string_view condition;
        List* row;
    };
    static HTAB* rows = nullptr;
    if (rows == nullptr) {
        rows = new_table_by_name("pg_idgen attachments", sizeof(Entry), TopMemoryContext);
    }
    std::string_view key = condition;
    if (const auto* known = static_cast<Entry*>(hash_search(rows, &key, HASH_FIND, nullptr))) {
        return known->row;
    }
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    List* row = row_in(condition);
    key = pstrdup(condition);
    MemoryContextSwitchTo(caller);
    return static_cast<Entry*>(hash_search(rows, &key, HASH_ENTER, nullptr))->row = row;
}

bool is_column(const void* item) {
    return IsA(item, Var) && position_of(item) > 0;
}

}  // namespace

const char* create_triggers(const List* family, std::string_view series,
                            std::span<const Item> items) {
    StringInfoData row;
    StringInfoData call;
    initStringInfo(&row);
    initStringInfo(&call);
    appendStringInfo(&call, "idgen.series_fill(%s", quote_literal_cstr(c_string(series)));
    for (const Item& item : items) {
        appendStringInfo(&row, "%s%s", row.len > 0 ? ", " : "", item.text);
        appendStringInfo(&call, ", '%s'", kRoleNames[static_cast<std::size_t>(item.role)].data());
    }
    const char* name = free_name(family);
    const char* table = qualified_name(linitial_oid(family));
    run_command(
        psprintf("CREATE TRIGGER %s BEFORE INSERT OR UPDATE ON %s FOR EACH ROW "
                 "WHEN (true OR ROW(%s) IS NULL) EXECUTE FUNCTION %s); "
                 "CREATE TRIGGER %s_stored AFTER INSERT OR UPDATE ON %s FOR EACH ROW "
                 "WHEN (idgen.series_row_stored()) EXECUTE FUNCTION %s)",
                 name, table, row.data, call.data, name, table, call.data));
    return name;
}

std::span<const Trigger> triggers_of(Relation table) {
    return table->trigdesc != nullptr
               ? std::span<const Trigger>(table->trigdesc->triggers, table->trigdesc->numtriggers)
               : std::span<const Trigger>();
}

const Trigger* copy_trigger(const Trigger& trigger) {
    TriggerDesc one{};
    one.triggers = const_cast<Trigger*>(&trigger);
    one.numtriggers = 1;
    return CopyTriggerDesc(&one)->triggers;
}

bool is_of_attachment(const Trigger& trigger) {
    return trigger.tgnargs > 0 && strcmp(get_func_name(trigger.tgfoid), "series_fill") == 0 &&
           get_func_namespace(trigger.tgfoid) == get_namespace_oid(kSchema, true);
}

bool is_drawing(const Trigger& trigger) {
    return TRIGGER_FOR_BEFORE(trigger.tgtype) && is_of_attachment(trigger);
}

const Trigger* find_trigger(Relation table, std::string_view name, std::string_view suffix) {
    for (const Trigger& trigger : triggers_of(table)) {
        const std::string_view other = trigger.tgname;
        if (other.starts_with(name) && other.substr(name.size()) == suffix) {
            return &trigger;
        }
    }
    return nullptr;
}

const Trigger& require_companion(Relation table, const Trigger& drawing, std::string_view suffix) {
    const Trigger* other = find_trigger(table, drawing.tgname, suffix);
    if (other == nullptr || other->tgfoid != drawing.tgfoid ||
        other->tgenabled != drawing.tgenabled || other->tgqual == nullptr ||
        (other->tgnattr > 0) != (suffix == "_kept")) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("trigger \"%s%s\" on table \"%s\" is missing or disabled", drawing.tgname,
                   suffix.data(), RelationGetRelationName(table)),
            errhint("Enable it like trigger \"%s\", or call series_detach() and series_attach().",
                    drawing.tgname));
    }
    return *other;
}

List* items_of(const Trigger& drawing) {
    List* items = drawing.tgqual != nullptr ? remembered_row_in(drawing.tgqual) : NIL;
    if (items == NIL || list_length(items) != drawing.tgnargs - 1) {
        refuse_trigger(drawing);
    }
    for (int i = 0; i < list_length(items); ++i) {
        const Role role = role_of(drawing, i);
        auto* item = static_cast<Node*>(list_nth(items, i));
        if ((role == Role::kNumber) != (i == 0) ||
            (role == Role::kCondition ? getBaseType(exprType(item)) != BOOLOID
                                      : !is_column(item))) {
            refuse_trigger(drawing);
        }
    }
    return items;
}

Role role_of(const Trigger& drawing, int item) {
    const auto* found = std::find(kRoleNames.begin(), kRoleNames.end(), drawing.tgargs[item + 1]);
    if (found == kRoleNames.end()) {
        refuse_trigger(drawing);
    }
    return static_cast<Role>(found - kRoleNames.begin());
}

AttrNumber position_of(const void* item) {
    return static_cast<const Var*>(item)->varattno;
}

// For the list of attachments, which locks no table. NULL if the trigger has no such row.
IDGEN_FUNCTION(idgen_series_number_column) {
    Relation triggers = table_open(TriggerRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ, PG_GETARG_DATUM(0));
    SysScanDesc scan = systable_beginscan(triggers, TriggerOidIndexId, true, nullptr, 1, &key);
    List* items = NIL;
    if (HeapTuple row = systable_getnext(scan)) {
        bool is_null = false;
        const Datum condition =
            heap_getattr(row, Anum_pg_trigger_tgqual, RelationGetDescr(triggers), &is_null);
        items = is_null ? NIL : row_in(TextDatumGetCString(condition));
    }
    systable_endscan(scan);
    table_close(triggers, AccessShareLock);
    if (items == NIL || !is_column(linitial(items))) {
        PG_RETURN_NULL();
    }
    PG_RETURN_INT16(position_of(linitial(items)));
}

}  // namespace idgen
