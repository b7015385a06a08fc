#include "generator/definition/definition.h"

namespace idgen {
namespace {

Datum parse_value(const Option& option, const char* text) {
    Oid input = InvalidOid;
    Oid parameter = InvalidOid;
    getTypeInputInfo(option.type, &input, &parameter);
    return OidInputFunctionCall(input, const_cast<char*>(text), parameter, -1);
}

const char* show_value(const Option& option, Datum value) {
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(option.type, &output, &is_varlena);
    return OidOutputFunctionCall(output, value);
}

void require_type(Form_pg_attribute column, Oid type) {
    if (column->atttypid != type) {
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("column \"%s\" of a catalog of pg_idgen has the wrong type",
                       NameStr(column->attname)));
    }
}

Column read_column(TupleDesc type, HeapTuple row, int index, Oid expected) {
    require_type(TupleDescAttr(type, index), expected);
    bool is_null = false;
    const Datum value = heap_getattr(row, index + 1, type, &is_null);
    return is_null ? Column() : Column(value);
}

}  // namespace

Definition::Definition(const DefinedKind& kind, std::string_view name, Oid sequence)
    : kind_(&kind), name_(name), sequence_(sequence) {
    Assert(kind.options.size() <= kMaxOptions);
}

Definition Definition::from_row(const DefinedKind& kind, TupleDesc type, HeapTuple row) {
    const Column name = type->natts > 0 ? read_column(type, row, 0, TEXTOID) : Column();
    if (!name) {
        report_null(type->natts > 0 ? NameStr(TupleDescAttr(type, 0)->attname) : "name");
    }
    Definition definition(kind, bytes_of(*name));
    for (int i = 1; i < type->natts; ++i) {
        if (const Option* option =
                definition.find_option(NameStr(TupleDescAttr(type, i)->attname))) {
            definition.set(*option, read_column(type, row, i, option->type));
        }
    }
    return definition;
}

Definition Definition::from_record(const DefinedKind& kind, Datum record) {
    HeapTupleData row{};
    row.t_data = DatumGetHeapTupleHeader(record);
    row.t_len = HeapTupleHeaderGetDatumLength(row.t_data);
    return from_row(kind,
                    lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row.t_data),
                                                HeapTupleHeaderGetTypMod(row.t_data)),
                    &row);
}

HeapTuple Definition::to_row(TupleDesc type) const {
    auto* values = static_cast<Datum*>(palloc(type->natts * sizeof(Datum)));
    auto* nulls = static_cast<bool*>(palloc(type->natts * sizeof(bool)));
    for (int i = 0; i < type->natts; ++i) {
        Form_pg_attribute column = TupleDescAttr(type, i);
        Column value;
        if (i == 0) {
            require_type(column, TEXTOID);
            value = text_datum(name_);
        } else if (const Option* option = find_option(NameStr(column->attname))) {
            require_type(column, option->type);
            value = get(*option);
        }
        values[i] = value.value_or(0);
        nulls[i] = !value.has_value();
    }
    return heap_form_tuple(type, values, nulls);
}

const Option* Definition::find_option(std::string_view name) const {
    const auto found = std::find_if(kind_->options.begin(), kind_->options.end(),
                                    [&](const Option& option) { return option.name == name; });
    return found != kind_->options.end() ? &*found : nullptr;
}

const Option& Definition::option(const char* name) const {
    const Option* found = find_option(name);
    if (found == nullptr) {
        elog(ERROR, "a %s has no option \"%s\"", object().info().noun, name);
    }
    return *found;
}

Column Definition::get(const Option& option) const {
    const Column value = values_[&option - kind_->options.data()];
    return value || option.default_value == nullptr ? value
                                                    : parse_value(option, option.default_value);
}

void Definition::set(const Option& option, Column value) {
    values_[&option - kind_->options.data()] = value;
}

void Definition::set_text(const Option& option, const char* text) {
    ErrorContextCallback context{
        error_context_stack, [](void* name) { errcontext("option %s", static_cast<char*>(name)); },
        const_cast<char*>(option.name)};
    error_context_stack = &context;
    set(option, parse_value(option, text));
    error_context_stack = context.previous;
}

Datum Definition::value(const char* name, [[maybe_unused]] Oid type) const {
    Assert(option(name).type == type);
    const Column found = get(option(name));
    if (!found) {
        report_null(name);
    }
    return *found;
}

bool Definition::is_null(const char* name) const {
    return !get(option(name)).has_value();
}

std::string_view Definition::text(const char* name) const {
    return bytes_of(value(name, TEXTOID));
}

bool Definition::boolean(const char* name) const {
    return DatumGetBool(value(name, BOOLOID));
}

std::int64_t Definition::whole(const char* name, std::int64_t min, std::int64_t max) const {
    const int64 number = DatumGetInt64(value(name, INT8OID));
    if (number < min) {
        refuse(name, psprintf("It must be at least %s.", decimal(min)));
    }
    if (number > max) {
        refuse(name, psprintf("It must be at most %s.", decimal(max)));
    }
    return number;
}

double Definition::fraction(const char* name) const {
    const double number = DatumGetFloat8(value(name, FLOAT8OID));
    if (!(number >= 0 && number <= 1)) {
        refuse(name, "It must be between 0 and 1.");
    }
    return number;
}

Micros Definition::duration(const char* name, Micros max) const {
    const Interval* interval = DatumGetIntervalP(value(name, INTERVALOID));
    const int64 days = int64{interval->month} * DAYS_PER_MONTH + interval->day;
    int64 total = 0;
    if (pg_mul_s64_overflow(days, kDay, &total) ||
        pg_add_s64_overflow(total, interval->time, &total) || total < 0 || total > max) {
        refuse(name, psprintf("It must be between 0 and %s %s.", decimal(max / kDay),
                              max == kDay ? "day" : "days"));
    }
    return total;
}

void Definition::refuse(const char* name, const char* detail) const {
    const Option& refused = option(name);
    const Column given = get(refused);
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid %s for \"%s\": %s", name, printable(name_),
                   given ? printable(show_value(refused, *given)) : "null"),
            errdetail_internal("%s", detail));
}

}  // namespace idgen
