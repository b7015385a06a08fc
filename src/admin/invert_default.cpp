// From the value in a column back to the ID that its default drew.
#include <cmath>

#include "catalog/expression.h"
#include "server/datum.h"

namespace idgen {
namespace {

struct Inverse {
    const char* id;            // an SQL expression
    bool is_permuted = false;  // a value from elsewhere then gives a random ID
    double capacity = 0;       // how many IDs the default can encode; 0 for all
};

const char* schema_of(const OwnCall& call) {
    return quote_identifier(get_namespace_name(get_func_namespace(call.function)));
}

const char* quoted(std::string_view text) {
    return psprintf("%s::pg_catalog.text", quote_literal_cstr(c_string(text)));
}

void note_permutation(Inverse& inverse, int radix, int64 digits) {
    inverse.is_permuted = true;
    inverse.capacity = std::pow(radix, static_cast<double>(digits));
}

bool undo_mask(const OwnCall& call, Inverse& inverse) {
    const auto key = literal_text(call.argument(1));
    const auto bits = literal_number(call.argument(2));
    if (!key || !bits) {
        return false;
    }
    inverse.id = psprintf("%s.id_unmask(%s::bigint, %s, '%lld'::bigint)", schema_of(call),
                          inverse.id, quoted(*key), static_cast<long long>(*bits));
    note_permutation(inverse, 2, *bits);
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
    note_permutation(
        inverse,
        alphabet ? pg_mbstrlen_with_len(alphabet->data(), static_cast<int>(alphabet->size()))
                 : kDefaultRadix,
        *length);
    return true;
}

// Undoes one encoder after another, from the outside in, until it comes to the draw.
bool invert(const Node* expression, Inverse& inverse) {
    while (const std::optional<OwnCall> call = as_own_call(strip_casts(expression))) {
        if (call->name == "segment_next" || call->name == "segment_nextval" ||
            call->name == "snowflake_nextval") {
            return true;
        }
        if (call->name == "short_code") {
            return undo_short_code(*call, inverse);
        }
        if (call->name == "base62_encode") {
            inverse.id =
                psprintf("%s.base62_decode(%s::pg_catalog.text)", schema_of(*call), inverse.id);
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
