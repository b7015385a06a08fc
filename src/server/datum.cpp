#include "server/datum.h"

namespace idgen {

namespace {

HeapTuple form_tuple(TupleDesc type, std::initializer_list<Column> columns) {
    constexpr std::size_t kMaxColumns = 32;
    if (columns.size() < static_cast<std::size_t>(type->natts) || columns.size() > kMaxColumns) {
        elog(ERROR, "incorrect number of output arguments");
    }
    std::array<Datum, kMaxColumns> values;
    std::array<bool, kMaxColumns> nulls;
    std::size_t index = 0;
    for (const Column& column : columns) {
        values[index] = column.value_or(0);
        nulls[index++] = !column.has_value();
    }
    return heap_form_tuple(type, values.data(), nulls.data());
}

}  // namespace

void report_null(const char* name) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be null", name));
}

Datum required_argument(FunctionCallInfo fcinfo, int index, const char* name) {
    if (PG_ARGISNULL(index)) {
        report_null(name);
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
    return HeapTupleGetDatum(form_tuple(type, columns));
}

ResultSet::ResultSet(FunctionCallInfo fcinfo)
    : result_(reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo)) {
    if (result_ == nullptr || !IsA(result_, ReturnSetInfo) ||
        (result_->allowedModes & SFRM_Materialize) == 0) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("set-valued function called in context that cannot accept a set"));
    }
    MemoryContext caller = MemoryContextSwitchTo(result_->econtext->ecxt_per_query_memory);
    result_->returnMode = SFRM_Materialize;
    result_->setDesc = result_row_type(fcinfo);
    result_->setResult = tuplestore_begin_heap(
        (result_->allowedModes & SFRM_Materialize_Random) != 0, false, work_mem);
    MemoryContextSwitchTo(caller);
}

void ResultSet::add(std::initializer_list<Column> columns) const {
    HeapTuple row = form_tuple(result_->setDesc, columns);
    tuplestore_puttuple(result_->setResult, row);
    heap_freetuple(row);
}

}  // namespace idgen
