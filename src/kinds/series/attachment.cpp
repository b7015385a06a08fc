#include "kinds/series/attachment.h"

#include "catalog/number_types.h"
#include "kinds/series/calendar.h"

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

// Without NAME_stored, every number would go back and be drawn again.
const Trigger& companion(Relation table, const Trigger& first, std::string_view suffix) {
    const std::string_view stem = first.tgname;
    for (const Trigger& other :
         std::span(table->trigdesc->triggers, table->trigdesc->numtriggers)) {
        const std::string_view name = other.tgname;
        if (name.starts_with(stem) && name.substr(stem.size()) == suffix &&
            other.tgfoid == first.tgfoid && other.tgenabled == first.tgenabled &&
            other.tgqual != nullptr && (other.tgnattr > 0) == (suffix == "_kept")) {
            return other;
        }
    }
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("trigger \"%s%s\" on table \"%s\" is missing or disabled", first.tgname,
                   suffix.data(), RelationGetRelationName(table)),
            errhint("Enable it like trigger \"%s\", or call series_detach() and series_attach().",
                    first.tgname));
}

AttrNumber column_named(Relation table, Datum name) {
    const AttrNumber position = get_attnum(RelationGetRelid(table), NameStr(*DatumGetName(name)));
    if (position <= 0) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("column \"%s\" of table \"%s\" does not exist", NameStr(*DatumGetName(name)),
                       RelationGetRelationName(table)));
    }
    return position;
}

Column value_of(TupleTableSlot* row, const AttachedColumn& column) {
    bool is_null = false;
    const Datum value = slot_getattr(row, column.position, &is_null);
    return is_null ? Column() : Column(value);
}

}  // namespace

Attachment::Attachment(Relation table, const Trigger& trigger) {
    if (trigger.tgnargs != 1) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("trigger \"%s\" was not made by series_attach()", trigger.tgname));
    }
    series_name_ = pstrdup(trigger.tgargs[0]);
    companion(table, trigger, "_stored");
    const Trigger& kept = companion(table, trigger, "_kept");
    number_ = number_column(table, kept.tgattr[0]);
    for (const AttrNumber position : std::span(kept.tgattr, kept.tgnattr).subspan(1)) {
        if (is_time(getBaseType(column_at(table, position)->atttypid))) {
            time_ = time_column(table, position);
        } else {
            scope_ = scope_column(table, position);
        }
    }
}

bool Attachment::holds_text() const {
    return is_text(number_.base_type);
}

std::optional<std::string_view> Attachment::scope_of(TupleTableSlot* row) const {
    if (!scope_) {
        return "";
    }
    const Column value = value_of(row, scope_);
    return value ? std::optional(text_of(*value, scope_.base_type)) : std::nullopt;
}

std::optional<Date> Attachment::date_of(TupleTableSlot* row, pg_tz* zone) const {
    if (!time_) {
        return local_date(TimestampTzGetDatum(GetCurrentTransactionStartTimestamp()),
                          TIMESTAMPTZOID, zone);
    }
    const Column value = value_of(row, time_);
    return value ? std::optional(local_date(*value, time_.base_type, zone)) : std::nullopt;
}

FormatValues Attachment::place_of(TupleTableSlot* row, pg_tz* zone) const {
    const std::optional<std::string_view> scope = scope_of(row);
    const std::optional<Date> date = date_of(row, zone);
    if (!scope || !date) {
        const AttrNumber position = scope ? time_.position : scope_.position;
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("column \"%s\" must not be null in a row that %s numbers",
                       NameStr(TupleDescAttr(row->tts_tupleDescriptor, position - 1)->attname),
                       describe({Kind::kSeries, series_name_})));
    }
    return {0, *date, *scope};
}

std::string_view text_of(Datum value, Oid base_type) {
    if (is_text(base_type)) {
        const std::string_view text = bytes_of(value);
        return base_type == BPCHAROID ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
    }
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(base_type, &output, &is_varlena);
    return OidOutputFunctionCall(output, value);
}

// Takes the arguments of series_attach(), locks the table, and refuses what could not work.
IDGEN_FUNCTION(idgen_series_check_attachment) {
    const Series& series = open_series(bytes_of(required_argument(fcinfo, 0, "name")));
    require_right_to_use(series.object(), series.table);
    const Oid id = DatumGetObjectId(required_argument(fcinfo, 1, "table_name"));
    const char kind = get_rel_relkind(id);
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("%s is not a table",
                       DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(id)))));
    }
    if (!owns_relation(id, GetUserId())) {
        aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(id));
    }
    // What CREATE TRIGGER takes.
    Relation table = table_open(id, ShareRowExclusiveLock);
    const AttrNumber position = column_named(table, required_argument(fcinfo, 2, "column_name"));
    number_column(table, position);
    Form_pg_attribute column = column_at(table, position);
    if (column->atthasdef || column->attidentity != '\0' ||
        get_typdefault(column->atttypid) != nullptr) {
        refuse_column(table, column, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                      "It has a default, and a series fills only a column that is null.");
    }
    if (!PG_ARGISNULL(3)) {
        scope_column(table, column_named(table, PG_GETARG_DATUM(3)));
    }
    if (!PG_ARGISNULL(4)) {
        time_column(table, column_named(table, PG_GETARG_DATUM(4)));
    }
    table_close(table, NoLock);
    PG_RETURN_VOID();
}

}  // namespace idgen
