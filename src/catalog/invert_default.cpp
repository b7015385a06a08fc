// From the value in a column back to the ID that its default drew, and how many IDs fit on the way.
#include "catalog/invert_default.h"

#include <cmath>

#include "catalog/expression.h"
#include "catalog/number_types.h"
#include "server/datum.h"

namespace idgen {
namespace {

// What the value at some depth of the default has to fit in.
struct Room {
    double values = HUGE_VAL;  // of a number, counted from zero
    double characters = HUGE_VAL;

    [[nodiscard]] double for_number() const { return std::min(values, std::pow(10, characters)); }
};

struct Inverse {
    const char* id;            // an SQL expression
    bool is_permuted = false;  // a value from elsewhere then gives a random ID
    Room room = {};
};

// A floating-point type takes higher numbers too, but rounds several of them to one.
void narrow_to_type(Room& room, Oid type, int32 modifier) {
    const Oid base = getBaseTypeAndTypmod(type, &modifier);
    const int32 size = modifier - VARHDRSZ;
    double values = HUGE_VAL;
    if (base == INT2OID || base == INT4OID) {
        values = std::exp2(base == INT2OID ? 15 : 31);
    } else if (base == FLOAT4OID || base == FLOAT8OID) {
        values = std::exp2(base == FLOAT4OID ? 24 : 53);
    } else if (const std::optional<NumericShape> shape = numeric_shape(base, modifier)) {
        values = std::pow(10, shape->precision - shape->scale);
    } else if ((base == VARCHAROID || base == BPCHAROID) && size >= 0) {
        room.characters = std::min<double>(room.characters, size);
    }
    room.values = std::min(room.values, values);
}

// The outermost cast is to the column's own type.
const Node* undo_casts(const Node* expression, Room& room) {
    while (const Node* argument = cast_argument(expression)) {
        narrow_to_type(room, exprType(expression), exprTypmod(expression));
        expression = argument;
    }
    return expression;
}

const char* schema_of(const OwnCall& call) {
    return quote_identifier(get_namespace_name(get_func_namespace(call.function)));
}

const char* quoted(std::string_view text) {
    return psprintf("%s::pg_catalog.text", quote_literal_cstr(c_string(text)));
}

// A permutation gives values from all of its range, so if one is too long, no ID is safe.
void note_permutation(Inverse& inverse, double values, bool fits) {
    inverse.is_permuted = true;
    inverse.room = {fits && inverse.room.values > 0 ? values : 0};
}

void undo_base62(const OwnCall& call, Inverse& inverse) {
    inverse.id = psprintf("%s.base62_decode(%s::pg_catalog.text)", schema_of(call), inverse.id);
    const auto width = static_cast<double>(literal_number(call.argument(1)).value_or(0));
    const Room outer = inverse.room;
    const bool fits = width <= outer.characters && outer.values > 0;
    inverse.room = {fits ? std::pow(62, width > 0 ? width : outer.characters) : 0};
}

bool undo_mask(const OwnCall& call, Inverse& inverse) {
    const auto key = literal_text(call.argument(1));
    const auto bits = literal_number(call.argument(2));
    if (!key || !bits) {
        return false;
    }
    inverse.id = psprintf("%s.id_unmask(%s::bigint, %s, '%lld'::bigint)", schema_of(call),
                          inverse.id, quoted(*key), static_cast<long long>(*bits));
    const double values = std::exp2(static_cast<double>(*bits));
    note_permutation(inverse, values, values <= inverse.room.for_number());
    return true;
}

// short_code() and short_code_encode() differ only in their first argument.
bool undo_short_code(const OwnCall& call, Inverse& inverse) {
    constexpr int kDefaultRadix = 62;
    const auto key = literal_text(call.argument(1));
    const auto length = literal_number(call.argument(2));
    const auto alphabet = literal_text(call.argument(3));
    const Const* literal = as_literal(call.argument(3));
    if (!key || !length || !(alphabet || (literal != nullptr && literal->constisnull))) {
        return false;
    }
    inverse.id =
        psprintf("%s.short_code_try_decode(%s::pg_catalog.text, %s, %s)", schema_of(call),
                 inverse.id, quoted(*key), alphabet ? quoted(*alphabet) : "NULL::pg_catalog.text");
    const int radix =
        alphabet ? pg_mbstrlen_with_len(alphabet->data(), static_cast<int>(alphabet->size()))
                 : kDefaultRadix;
    const auto characters = static_cast<double>(*length);
    note_permutation(inverse, std::pow(radix, characters), characters <= inverse.room.characters);
    return true;
}

bool is_nextval(const Node* node) {
    const auto* call = reinterpret_cast<const FuncExpr*>(node);
    return IsA(node, FuncExpr) && call->funcid == F_NEXTVAL &&
           literal_relation(static_cast<const Node*>(linitial(call->args)));
}

// Undoes one encoder after another, from the outside in, until it comes to the draw.
bool invert(const Node* expression, Inverse& inverse) {
    while (const std::optional<OwnCall> call = as_own_call(undo_casts(expression, inverse.room))) {
        if (call->name == "segment_next" || call->name == "segment_nextval" ||
            call->name == "snowflake_nextval") {
            return true;
        }
        if (call->name == "short_code") {
            return undo_short_code(*call, inverse);
        }
        if (call->name == "base62_encode") {
            undo_base62(*call, inverse);
        } else if (!(call->name == "id_mask" && undo_mask(*call, inverse)) &&
                   !(call->name == "short_code_encode" && undo_short_code(*call, inverse))) {
            return false;
        }
        expression = call->argument(0);
    }
    return is_nextval(strip_casts(expression));
}

const Node* parse_default(Datum stored) {
    return static_cast<const Node*>(stringToNode(TextDatumGetCString(stored)));
}

// NULL stands for room for every bigint.
Column capacity_column(const Room& room) {
    const double capacity = room.for_number();
    return capacity < std::exp2(63) ? Column(Float8GetDatum(capacity)) : Column();
}

}  // namespace

double capacity_of_default(const Node* expression) {
    Inverse inverse{""};
    return invert(expression, inverse) ? inverse.room.for_number() : HUGE_VAL;
}

// The result holds only literals and this extension's functions, so running it runs no code of the
// table's owner.
IDGEN_FUNCTION(idgen_invert_default) {
    const Node* expression = parse_default(PG_GETARG_DATUM(0));
    Inverse inverse{quote_identifier(NameStr(*PG_GETARG_NAME(1)))};
    if (expression == nullptr || !invert(expression, inverse)) {
        PG_RETURN_NULL();
    }
    return form_row(
        result_row_type(fcinfo),
        {text_datum(inverse.id), BoolGetDatum(inverse.is_permuted), capacity_column(inverse.room)});
}

// A null default stands for the bare draw of an identity column.
IDGEN_FUNCTION(idgen_capacity_in_type) {
    if (PG_ARGISNULL(1) || PG_ARGISNULL(2) || !SearchSysCacheExists1(TYPEOID, PG_GETARG_DATUM(1))) {
        PG_RETURN_NULL();
    }
    Inverse inverse{""};
    narrow_to_type(inverse.room, PG_GETARG_OID(1), PG_GETARG_INT32(2));
    const Node* expression = PG_ARGISNULL(0) ? nullptr : parse_default(PG_GETARG_DATUM(0));
    const Column capacity = expression == nullptr || invert(expression, inverse)
                                ? capacity_column(inverse.room)
                                : Column();
    fcinfo->isnull = !capacity;
    return capacity.value_or(0);
}

}  // namespace idgen
