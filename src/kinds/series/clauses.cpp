#include "kinds/series/clauses.h"

#include "core/ascii.h"
#include "kinds/series/columns.h"

namespace idgen {
namespace {

// The position of a syntax error is in that text, and not in the caller's statement.
template <typename Action>
auto parsing(const char* text, Action action) {
    const auto transpose = [](void* source) {
        if (const int position = geterrposition(); position > 0) {
            errposition(0);
            internalerrposition(position);
            internalerrquery(static_cast<char*>(source));
        }
    };
    ErrorContextCallback context{error_context_stack, transpose, const_cast<char*>(text)};
    error_context_stack = &context;
    const auto result = action();
    error_context_stack = context.previous;
    return result;
}

// That clause of the SELECT which the text is, or NIL if there is more to the text.
List* only_clause(const char* text, RawParseMode mode, List* SelectStmt::*clause) {
    const List* statements = raw_parser(text, mode);
    auto* select = reinterpret_cast<SelectStmt*>(linitial_node(RawStmt, statements)->stmt);
    if (list_length(statements) != 1 || !IsA(select, SelectStmt)) {
        return NIL;
    }
    List* found = std::exchange(select->*clause, NIL);
    return equal(select, makeNode(SelectStmt)) ? found : NIL;
}

[[noreturn]] void refuse(const char* name, const char* text, const char* detail) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid %s: %s", name, printable(text)), errdetail_internal("%s", detail));
}

Node* parse_condition(Relation table, const char* text) {
    const List* targets = only_clause(text, RAW_PARSE_PLPGSQL_EXPR, &SelectStmt::targetList);
    if (list_length(targets) != 1 || linitial_node(ResTarget, targets)->name != nullptr) {
        refuse("only_when", text, "It must be one condition, such as status <> 'draft'.");
    }
    ParseState* state = make_parsestate(nullptr);
    state->p_sourcetext = text;
    addNSItemToQuery(
        state, addRangeTableEntryForRelation(state, table, AccessShareLock, nullptr, false, true),
        false, true, true);
    Node* condition = transformWhereClause(state, linitial_node(ResTarget, targets)->val,
                                           EXPR_KIND_TRIGGER_WHEN, "only_when");
    assign_expr_collations(state, condition);
    free_parsestate(state);
    return condition;
}

}  // namespace

const char* checked_condition(Relation table, AttrNumber number, const char* only_when) {
    Node* condition = parsing(only_when, [&] { return parse_condition(table, only_when); });
    Bitmapset* columns = nullptr;
    pull_varattnos(condition, 1, &columns);
    for (int bit = bms_next_member(columns, -1); bit >= 0; bit = bms_next_member(columns, bit)) {
        const auto position = static_cast<AttrNumber>(bit + FirstLowInvalidHeapAttributeNumber);
        if (position <= 0 || position == number) {
            refuse("only_when", only_when,
                   "It cannot use the number itself, the whole row, or a system column.");
        }
        any_column(table, position);
    }
    // No trigger would fire when such a condition came true.
    if (contain_mutable_functions(
            reinterpret_cast<Node*>(expression_planner(reinterpret_cast<Expr*>(condition))))) {
        refuse("only_when", only_when,
               "It must depend on the row alone, so its functions must be IMMUTABLE.");
    }
    return deparse_expression(condition, deparse_context_for("new", RelationGetRelid(table)), true,
                              false);
}

const char* checked_order(Relation table, const char* order_by) {
    constexpr const char* kRule = "It must be a list of columns, such as booked_on, id DESC.";
    std::string_view list = trim(order_by);
    if (list.starts_with('{') && list.ends_with('}')) {
        list = list.substr(1, list.size() - 2);
    }
    const char* query = psprintf("SELECT ORDER BY %s", c_string(list));
    const List* keys = parsing(
        query, [&] { return only_clause(query, RAW_PARSE_DEFAULT, &SelectStmt::sortClause); });
    if (keys == NIL) {
        refuse("order_by", order_by, kRule);
    }
    StringInfoData order;
    initStringInfo(&order);
    for (int i = 0; i < list_length(keys); ++i) {
        const SortBy* key = list_nth_node(SortBy, keys, i);
        const List* names =
            IsA(key->node, ColumnRef) ? reinterpret_cast<ColumnRef*>(key->node)->fields : NIL;
        if (list_length(names) != 1 || !IsA(linitial(names), String) ||
            key->sortby_dir == SORTBY_USING) {
            refuse("order_by", order_by, kRule);
        }
        const char* name = strVal(linitial(names));
        column_named(table, name);
        appendStringInfo(&order, "%snew.%s%s%s", i > 0 ? ", " : "", quote_identifier(name),
                         key->sortby_dir == SORTBY_DESC ? " DESC" : "",
                         key->sortby_nulls == SORTBY_NULLS_FIRST  ? " NULLS FIRST"
                         : key->sortby_nulls == SORTBY_NULLS_LAST ? " NULLS LAST"
                                                                  : "");
    }
    return order.data;
}

}  // namespace idgen
