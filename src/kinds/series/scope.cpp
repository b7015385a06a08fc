#include "kinds/series/scope.h"

#include "core/ascii.h"
#include "kinds/series/count_table.h"
#include "server/datum.h"

namespace idgen {

void set_scope(FormatValues& values, std::span<const std::string_view> parts) {
    if (parts.size() <= 1) {
        values.scope = parts.empty() ? "" : parts[0];
        return;
    }
    std::array<Datum, kMaxScopeParts> texts{};
    std::transform(parts.begin(), parts.end(), texts.begin(), text_datum);
    const ArrayType* array = construct_array(texts.data(), static_cast<int>(parts.size()), TEXTOID,
                                             -1, false, TYPALIGN_INT);
    values.scope = OidOutputFunctionCall(F_ARRAY_OUT, PointerGetDatum(array));
    auto* copy = static_cast<std::string_view*>(palloc(parts.size_bytes()));
    std::copy(parts.begin(), parts.end(), copy);
    values.scope_parts = {copy, parts.size()};
}

void set_given_scope(FormatValues& values, std::string_view scope, const FormatFacts& facts) {
    require_short_scope(scope);
    if (facts.scope_parts == 0 || !trim(scope).starts_with('{')) {
        values.scope = scope;
        return;
    }
    ArrayType* array =
        DatumGetArrayTypeP(OidInputFunctionCall(F_ARRAY_IN, c_string(scope), TEXTOID, -1));
    Datum* texts = nullptr;
    int count = 0;
    deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &texts, nullptr, &count);
    std::array<std::string_view, kMaxScopeParts> parts;
    if (std::cmp_greater(count, parts.size())) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a scope has at most %zu parts", parts.size()));
    }
    std::transform(texts, texts + count, parts.begin(), bytes_of);
    set_scope(values, std::span(parts).first(count));
}

void require_shown_values(const FormatFacts& facts, std::size_t scope_parts, bool has_label) {
    if (facts.scope_parts > std::max<std::size_t>(scope_parts, 1)) {
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("the format shows {SCOPE%zu}, but the scope has fewer parts", facts.scope_parts),
            errhint("Attach with scope_columns, or give the scope as an array: '{1,credit}'."));
    }
    if (facts.has_label && !has_label) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the format shows {LABEL}, but there is no label"),
                errhint("Only a column that is attached with label_column has one."));
    }
}

}  // namespace idgen
