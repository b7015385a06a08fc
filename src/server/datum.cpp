#include "server/datum.h"

namespace idgen {

Datum required_argument(FunctionCallInfo fcinfo, int index, const char* name) {
    if (PG_ARGISNULL(index)) {
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not be null", name));
    }
    return PG_GETARG_DATUM(index);
}

TupleDesc result_row_type(FunctionCallInfo fcinfo) {
    TupleDesc type = nullptr;
    if (get_call_result_type(fcinfo, nullptr, &type) != TYPEFUNC_COMPOSITE) {
        elog(ERROR, "return type must be a row type");
    }
    return BlessTupleDesc(type);
}

Datum form_row(TupleDesc type, std::initializer_list<Column> columns) {
    constexpr std::size_t kMaxColumns = 32;
    if (columns.size() != static_cast<std::size_t>(type->natts) || columns.size() > kMaxColumns) {
        elog(ERROR, "incorrect number of output arguments");
    }
    std::array<Datum, kMaxColumns> values;
    std::array<bool, kMaxColumns> nulls;
    std::size_t index = 0;
    for (const Column& column : columns) {
        values[index] = column.value_or(0);
        nulls[index++] = !column.has_value();
    }
    return HeapTupleGetDatum(heap_form_tuple(type, values.data(), nulls.data()));
}

}  // namespace idgen
