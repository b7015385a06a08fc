// series_attach(). It keeps the caller's search_path, which the condition and the table's own
// triggers may need, so its commands qualify every name.
#include "catalog/version.h"
#include "kinds/series/attachment.h"
#include "kinds/series/clauses.h"
#include "kinds/series/scan.h"
#include "kinds/series/stored.h"

namespace idgen {
namespace {

enum Argument {
    kName,
    kTable,
    kColumn,
    kScopeColumn,
    kTimeColumn,
    kScopeColumns,
    kLabelColumn,
    kOnlyWhen,
    kOrderBy,
};

// The table and its partitions, with the lock that CREATE TRIGGER takes.
List* lock_family(Oid id) {
    const char kind = get_rel_relkind(id);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("%s is not a table",
                       DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(id)))));
    }
    if (!owns_relation(id, GetUserId())) {
        aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(id));
    }
    LockRelationOid(id, ShareRowExclusiveLock);
    return kind == RELKIND_RELATION ? lappend_oid(NIL, id)
                                    : find_all_inheritors(id, ShareRowExclusiveLock, nullptr);
}

void require_free_column(const List* family, const char* column) {
    for (int i = 0; i < list_length(family); ++i) {
        Relation table = table_open(list_nth_oid(family, i), NoLock);
        const AttrNumber position = column_named(table, column);
        require_no_default(table, position);
        const TriggerDesc* triggers = CopyTriggerDesc(table->trigdesc);
        for (int t = 0; triggers != nullptr && t < triggers->numtriggers; ++t) {
            const Trigger& trigger = triggers->triggers[t];
            if (is_drawing(trigger) && Attachment(table, trigger).number().position == position) {
                ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
                        errmsg("column %s.%s is already attached to %s",
                               qualified_name(RelationGetRelid(table)), quote_identifier(column),
                               describe({Kind::kSeries, trigger.tgargs[0]})),
                        errhint("Call series_detach() first."));
            }
        }
        table_close(table, NoLock);
    }
}

std::span<Datum> scope_names(FunctionCallInfo fcinfo) {
    if (PG_ARGISNULL(kScopeColumns)) {
        return {&fcinfo->args[kScopeColumn].value, PG_ARGISNULL(kScopeColumn) ? 0U : 1U};
    }
    if (!PG_ARGISNULL(kScopeColumn)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("give either scope_column or scope_columns"));
    }
    Datum* names = nullptr;
    int count = 0;
    deconstruct_array(PG_GETARG_ARRAYTYPE_P(kScopeColumns), NAMEOID, NAMEDATALEN, false,
                      TYPALIGN_CHAR, &names, nullptr, &count);
    if (std::cmp_greater(count, kMaxScopeParts)) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a scope has at most %zu parts", kMaxScopeParts));
    }
    return {names, static_cast<std::size_t>(count)};
}

// The items of the trigger's row.
class Items {
  public:
    explicit Items(Relation table) : table_(table) {}

    AttachedColumn add(Role role, Datum name, AttachedColumn (*check)(Relation, AttrNumber)) {
        const char* column = NameStr(*DatumGetName(name));
        const AttachedColumn checked = check(table_, column_named(table_, column));
        const char* text = psprintf("new.%s", quote_identifier(column));
        for (const Item& other : all()) {
            if (strcmp(other.text, text) == 0 &&
                (other.role == role || other.role == Role::kNumber)) {
                ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                        errmsg("column \"%s\" specified more than once", column));
            }
        }
        add({role, text});
        return checked;
    }

    void add(Item item) { items_[size_++] = item; }
    [[nodiscard]] std::span<const Item> all() const { return std::span(items_).first(size_); }

  private:
    Relation table_;
    std::array<Item, kMaxScopeParts + 4> items_{};
    std::size_t size_ = 0;
};

// The trigger draws for any UPDATE of such a row, and one statement would not keep to an order.
void number_rows(Oid table, const char* column, const char* condition, const char* order) {
    column = quote_identifier(column);
    const char* query = psprintf(
        "SELECT new.tableoid, new.ctid FROM %s%s new WHERE new.%s IS NULL AND (%s) ORDER BY %s",
        get_rel_relkind(table) == RELKIND_RELATION ? "ONLY " : "", qualified_name(table), column,
        condition, order);
    const auto update = [&](TupleTableSlot* row) {
        slot_getallattrs(row);
        Oid type = TIDOID;
        SPI_execute_with_args(
            psprintf("UPDATE ONLY %s SET %s = %s WHERE ctid OPERATOR(pg_catalog.=) $1",
                     qualified_name(DatumGetObjectId(row->tts_values[0])), column, column),
            1, &type, &row->tts_values[1], nullptr, false, 0);
    };
    each_row_of_query(query, update, true);
}

}  // namespace

IDGEN_FUNCTION(series_attach) {
    PreventCommandIfReadOnly("series_attach()");
    const Series& series = open_series(bytes_of(required_argument(fcinfo, kName, "name")));
    require_right_to_use(series.object(), series.table);
    const Oid id = DatumGetObjectId(required_argument(fcinfo, kTable, "table_name"));
    const Datum name =
        DirectFunctionCall1(text_name, required_argument(fcinfo, kColumn, "column_name"));
    const char* column = NameStr(*DatumGetName(name));
    const List* family = lock_family(id);

    Relation table = table_open(id, NoLock);
    Items items(table);
    const AttachedColumn number = items.add(Role::kNumber, name, number_column);
    require_free_column(family, column);
    const std::span<Datum> scopes = scope_names(fcinfo);
    for (const Datum scope : scopes) {
        items.add(Role::kScope, scope, scope_column);
    }
    if (!PG_ARGISNULL(kTimeColumn)) {
        items.add(Role::kTime, PG_GETARG_DATUM(kTimeColumn), time_column);
    }
    if (!PG_ARGISNULL(kLabelColumn)) {
        items.add(Role::kLabel, PG_GETARG_DATUM(kLabelColumn), label_column);
    }
    if (number.holds_text()) {
        require_shown_values(series.rules.facts, scopes.size(), !PG_ARGISNULL(kLabelColumn));
    }
    const char* condition = "true";
    if (!PG_ARGISNULL(kOnlyWhen)) {
        if (table->rd_rel->relispartition) {
            ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                    errmsg("only_when cannot be used on partition \"%s\"", get_rel_name(id)),
                    errdetail("The update that gives a row its number could move it elsewhere."),
                    errhint("Attach the series to the partitioned table."));
        }
        condition = checked_condition(table, number.position,
                                      text_to_cstring(PG_GETARG_TEXT_PP(kOnlyWhen)));
        items.add({Role::kCondition, condition});
    }
    const char* order = PG_ARGISNULL(kOrderBy)
                            ? nullptr
                            : checked_order(table, text_to_cstring(PG_GETARG_TEXT_PP(kOrderBy)));
    table_close(table, NoLock);

    const char* trigger = create_triggers(family, series.name, items.all());
    std::int64_t unnumbered = adopt_rows(family, trigger, order == nullptr);
    if (order != nullptr) {
        number_rows(id, column, condition, order);
        unnumbered = adopt_rows(family, trigger, true);
    }
    if (unnumbered > 0) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("column \"%s\" is null in %s of the rows of \"%s\" that should have a number",
                   column, decimal(unnumbered), get_rel_name(id)),
            order == nullptr
                ? errhint("Number them with order_by, or leave them out with only_when.")
                : errdetail("A policy, a trigger or this transaction's snapshot kept them from "
                            "being updated."));
    }
    PG_RETURN_VOID();
}

}  // namespace idgen

IDGEN_RETIRED_FUNCTION(idgen_series_check_attachment)
