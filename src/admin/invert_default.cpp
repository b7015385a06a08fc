// From the value in a column back to the ID that its default drew.
#include <cmath>

#include "catalog/column_defaults.h"
#include "server/datum.h"

namespace idgen {
namespace {

struct Inverse {
    const char* id;            // an SQL expression
    bool is_permuted = false;  // a value from elsewhere then gives a random ID
    double capacity = 0;       // how many IDs the default can encode; 0 for all
};

// A call of one of this extension's functions, with its arguments in their declared order.
struct Call {
    std::string_view name;
    const char* schema;  // quoted
    const List* arguments;

    [[nodiscard]] const Node* argument(int index) const {
        return static_cast<const Node*>(list_nth(arguments, index));
    }
};

std::optional<Call> as_own_call(const Node* node) {
    const auto* call = reinterpret_cast<const FuncExpr*>(strip_casts(node));
    if (!IsA(call, FuncExpr) || getExtensionOfObject(ProcedureRelationId, call->funcid) !=
                                    get_extension_oid("pg_idgen", false)) {
        return std::nullopt;
    }
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    if (!HeapTupleIsValid(function)) {
        return std::nullopt;
    }
    const auto* form = reinterpret_cast<Form_pg_proc>(GETSTRUCT(function));
    const Call found{pstrdup(NameStr(form->proname)),
                     quote_identifier(get_namespace_name(form->pronamespace)),
                     expand_function_arguments(call->args, false, call->funcresulttype, function)};
    ReleaseSysCache(function);
    return found;
}

const Const* as_literal(const Node* node) {
    const auto* literal = reinterpret_cast<const Const*>(strip_casts(node));
    return IsA(literal, Const) ? literal : nullptr;
}

std::optional<int64> literal_number(const Node* node) {
    const Const* literal = as_literal(node);
    if (literal == nullptr || literal->constisnull) {
        return std::nullopt;
    }
    switch (literal->consttype) {
        case INT4OID:
            return DatumGetInt32(literal->constvalue);
        case INT8OID:
            return DatumGetInt64(literal->constvalue);
        default:
            return std::nullopt;
    }
}

const char* quoted(std::string_view text) {
    return psprintf("%s::pg_catalog.text", quote_literal_cstr(pnstrdup(text.data(), text.size())));
}

void note_permutation(Inverse& inverse, int radix, int64 digits) {
    inverse.is_permuted = true;
    inverse.capacity = std::pow(radix, static_cast<double>(digits));
}

bool undo_mask(const Call& call, Inverse& inverse) {
    const auto key = literal_text(call.argument(1));
    const auto bits = literal_number(call.argument(2));
    if (!key || !bits) {
        return false;
    }
    inverse.id = psprintf("%s.id_unmask(%s::bigint, %s, '%lld'::bigint)", call.schema, inverse.id,
                          quoted(*key), static_cast<long long>(*bits));
    note_permutation(inverse, 2, *bits);
    return true;
}

// short_code() and short_code_encode() differ only in their first argument.
bool undo_short_code(const Call& call, Inverse& inverse) {
    constexpr int kDefaultRadix = 62;
    const auto key = literal_text(call.argument(1));
    const auto length = literal_number(call.argument(2));
    const auto alphabet = literal_text(call.argument(3));
    const Const* literal = as_literal(call.argument(3));
    if (!key || !length || !(alphabet || (literal != nullptr && literal->constisnull))) {
        return false;
    }
    inverse.id =
        psprintf("%s.short_code_try_decode(%s::pg_catalog.text, %s, %s)", call.schema, inverse.id,
                 quoted(*key), alphabet ? quoted(*alphabet) : "NULL::pg_catalog.text");
    note_permutation(
        inverse,
        alphabet ? pg_mbstrlen_with_len(alphabet->data(), static_cast<int>(alphabet->size()))
                 : kDefaultRadix,
        *length);
    return true;
}

// Undoes one encoder after another, from the outside in, until it comes to the draw.
bool invert(const Node* expression, Inverse& inverse) {
    while (const std::optional<Call> call = as_own_call(expression)) {
        if (call->name == "segment_next" || call->name == "snowflake_nextval") {
            return true;
        }
        if (call->name == "short_code") {
            return undo_short_code(*call, inverse);
        }
        if (call->name == "base62_encode") {
            inverse.id =
                psprintf("%s.base62_decode(%s::pg_catalog.text)", call->schema, inverse.id);
        } else if (!(call->name == "id_mask" && undo_mask(*call, inverse)) &&
                   !(call->name == "short_code_encode" && undo_short_code(*call, inverse))) {
            return false;
        }
        expression = call->argument(0);
    }
    return false;
}

}  // namespace

// The result holds only literals and this extension's functions, so running it runs no code of the
// table's owner.
IDGEN_FUNCTION(idgen_invert_default) {
    const auto* expression =
        static_cast<const Node*>(stringToNode(TextDatumGetCString(PG_GETARG_DATUM(0))));
    Inverse inverse{quote_identifier(NameStr(*PG_GETARG_NAME(1)))};
    if (expression == nullptr || !invert(expression, inverse)) {
        PG_RETURN_NULL();
    }
    return form_row(result_row_type(fcinfo),
                    {text_datum(inverse.id), BoolGetDatum(inverse.is_permuted),
                     inverse.capacity > 0 ? Column(Float8GetDatum(inverse.capacity)) : Column()});
}

}  // namespace idgen
