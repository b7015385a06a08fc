#include "kinds/series/columns.h"

#include "catalog/number_types.h"

namespace idgen {
namespace {

bool is_text(Oid type) {
    return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

bool is_integer(Oid type) {
    return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool is_time(Oid type) {
    return type == TIMESTAMPTZOID || type == TIMESTAMPOID || type == DATEOID;
}

bool is_ulid(Oid type) {
    return get_typlen(type) == UUID_LEN &&
           getExtensionOfObject(TypeRelationId, type) == get_extension_oid("pg_idgen", false);
}

// Only with a scale of 0 is a numeric neither rounded nor equal to one with another text.
bool is_whole_numeric(Form_pg_attribute column) {
    const std::optional<NumericShape> shape = numeric_shape(column->atttypid, column->atttypmod);
    return shape && shape->scale == 0;
}

[[noreturn]] void refuse_column(Relation table, Form_pg_attribute column, int sqlstate,
                                const char* detail) {
    ereport(ERROR, errcode(sqlstate),
            errmsg("a series cannot use column \"%s\" of table \"%s\"", NameStr(column->attname),
                   RelationGetRelationName(table)),
            errdetail_internal("%s", detail));
}

Form_pg_attribute column_at(Relation table, AttrNumber position) {
    Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), position - 1);
    if (column->attgenerated != '\0') {
        refuse_column(table, column, ERRCODE_FEATURE_NOT_SUPPORTED,
                      "A generated column gets its value only after the triggers have run.");
    }
    return column;
}

}  // namespace

bool AttachedColumn::holds_text() const {
    return is_text(base_type);
}

bool AttachedColumn::holds_time() const {
    return is_time(base_type);
}

Column AttachedColumn::value_in(TupleTableSlot* row) const {
    bool is_null = false;
    const Datum value = slot_getattr(row, position, &is_null);
    return is_null ? Column() : Column(value);
}

std::optional<std::string_view> AttachedColumn::text_in(TupleTableSlot* row) const {
    const Column value = value_in(row);
    if (!value) {
        return std::nullopt;
    }
    if (holds_text()) {
        const std::string_view text = bytes_of(*value);
        return base_type == BPCHAROID ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
    }
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(base_type, &output, &is_varlena);
    return OidOutputFunctionCall(output, *value);
}

AttachedColumn any_column(Relation table, AttrNumber position) {
    return {position, getBaseType(column_at(table, position)->atttypid)};
}

AttachedColumn number_column(Relation table, AttrNumber position) {
    Form_pg_attribute column = column_at(table, position);
    const Oid type = getBaseType(column->atttypid);
    if (!is_text(type) && !is_integer(type) && !is_whole_numeric(column)) {
        refuse_column(table, column, ERRCODE_DATATYPE_MISMATCH,
                      "The filled column must hold text or whole numbers.");
    }
    return {position, type};
}

// Values that are equal have to have the same text, or one tenant would have two counts.
AttachedColumn scope_column(Relation table, AttrNumber position) {
    Form_pg_attribute column = column_at(table, position);
    const Oid type = getBaseType(column->atttypid);
    if (type_is_enum(type)) {
        refuse_column(table, column, ERRCODE_DATATYPE_MISMATCH,
                      "Renaming a label of an enum would start its numbers again. Use a column of "
                      "text or whole numbers as the scope.");
    }
    const bool is_exact = is_text(type) ? get_collation_isdeterministic(column->attcollation)
                                        : is_integer(type) || type == UUIDOID ||
                                              is_whole_numeric(column) || is_ulid(type);
    if (!is_exact) {
        refuse_column(table, column, ERRCODE_DATATYPE_MISMATCH,
                      "A scope column must hold whole numbers, UUIDs, ULIDs, or text with a "
                      "deterministic collation.");
    }
    return {position, type};
}

AttachedColumn time_column(Relation table, AttrNumber position) {
    Form_pg_attribute column = column_at(table, position);
    const Oid type = getBaseType(column->atttypid);
    if (!is_time(type)) {
        refuse_column(table, column, ERRCODE_DATATYPE_MISMATCH,
                      "A time column must be of type timestamptz, timestamp or date.");
    }
    return {position, type};
}

AttachedColumn label_column(Relation table, AttrNumber position) {
    Form_pg_attribute column = column_at(table, position);
    const Oid type = getBaseType(column->atttypid);
    if (!is_text(type) && !is_integer(type) && !is_whole_numeric(column) && type != UUIDOID &&
        !type_is_enum(type) && !is_ulid(type)) {
        refuse_column(table, column, ERRCODE_DATATYPE_MISMATCH,
                      "A label column must hold text, whole numbers, UUIDs, ULIDs or an enum.");
    }
    return {position, type};
}

void require_no_default(Relation table, AttrNumber position) {
    const Node* value = strip_implicit_coercions(build_column_default(table, position));
    if (value != nullptr &&
        !(IsA(value, Const) && reinterpret_cast<const Const*>(value)->constisnull)) {
        refuse_column(table, column_at(table, position), ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                      "It has a default, and a series fills only a column that is null.");
    }
}

AttrNumber column_named(Relation table, const char* name) {
    const AttrNumber position = get_attnum(RelationGetRelid(table), name);
    if (position <= 0) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("column \"%s\" of table \"%s\" does not exist", name,
                       RelationGetRelationName(table)));
    }
    return position;
}

}  // namespace idgen
