// Moving values between SQL and C++.
#pragma once

#include "server/text.h"

namespace idgen {

// The bytes of a text or bytea, which are copied only if they were compressed or out of line.
inline std::string_view bytes_of(Datum datum) {
    const auto* value = reinterpret_cast<const varlena*>(DatumGetPointer(datum));
    if (unlikely(VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))) {
        value = PG_DETOAST_DATUM_PACKED(datum);
    }
    return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)};
}

inline Datum text_datum(std::string_view string) {
    return PointerGetDatum(
        cstring_to_text_with_len(string.data(), static_cast<int>(string.size())));
}

[[noreturn]] void report_null(const char* name);

// Raises an error that names the argument if it is NULL.
Datum required_argument(FunctionCallInfo fcinfo, int index, const char* name);

// Is this argument a literal, and so the same in every call through this FmgrInfo? Unlike
// get_fn_expr_arg_stable() it excludes parameters, which PL/pgSQL changes between calls.
inline bool argument_is_literal(FunctionCallInfo fcinfo, int index) {
    const Node* call = fcinfo->flinfo != nullptr ? fcinfo->flinfo->fn_expr : nullptr;
    if (call == nullptr || !IsA(call, FuncExpr)) {
        return false;
    }
    const List* arguments = reinterpret_cast<const FuncExpr*>(call)->args;
    return index < list_length(arguments) && IsA(list_nth(arguments, index), Const);
}

// The row type of a function with OUT arguments.
TupleDesc result_row_type(FunctionCallInfo fcinfo);

// One column of a result row; empty for NULL.
using Column = std::optional<Datum>;

// Until it is updated, the catalog of an earlier release declares fewer columns and gets the first.
Datum form_row(TupleDesc type, std::initializer_list<Column> columns);

// The rows of a set-returning function with OUT arguments, all given in its first call.
class ResultSet {
  public:
    explicit ResultSet(FunctionCallInfo fcinfo);
    void add(std::initializer_list<Column> columns) const;

  private:
    ReturnSetInfo* result_;
};

}  // namespace idgen
