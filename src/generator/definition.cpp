#include "generator/definition.h"

#include "server/datum.h"

namespace idgen {
namespace {

// Calls `found` with the object's row, if it has one. SnapshotSelf sees what is committed now, and
// takes no predicate lock, which would make serializable callers fail.
template <typename Found>
void visit_row(ObjectName object, LOCKMODE lock, Found found) {
    Relation catalog = table_open(catalog_of(object.kind), lock);
    const Oid index = get_relname_relid(psprintf("%s_pkey", RelationGetRelationName(catalog)),
                                        RelationGetNamespace(catalog));
    ScanKeyData key;
    ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_TEXTEQ, text_datum(object.name));
    key.sk_collation = TupleDescAttr(RelationGetDescr(catalog), 0)->attcollation;

    SysScanDesc scan = systable_beginscan(catalog, index, OidIsValid(index), SnapshotSelf, 1, &key);
    if (HeapTuple row = systable_getnext(scan)) {
        found(catalog, row);
    }
    systable_endscan(scan);
    table_close(catalog, lock == AccessShareLock ? lock : NoLock);
}

// The comment is a JSON object, so one that an older release wrote only lacks the newer columns.
HeapTuple parse_comment(const char* comment, TupleDesc type) {
    const Datum json = DirectFunctionCall1(jsonb_in, CStringGetDatum(comment));
    auto** values = static_cast<char**>(palloc0(type->natts * sizeof(char*)));
    for (int i = 0; i < type->natts; ++i) {
        Datum column = CStringGetTextDatum(NameStr(TupleDescAttr(type, i)->attname));
        bool is_null = false;
        const Datum value = jsonb_get_element(DatumGetJsonbP(json), &column, 1, &is_null, true);
        values[i] = is_null ? nullptr : TextDatumGetCString(value);
    }
    return BuildTupleFromCStrings(TupleDescGetAttInMetadata(type), values);
}

}  // namespace

Definition Definition::from_datum(Datum record) {
    auto* row = static_cast<HeapTuple>(palloc0(sizeof(HeapTupleData)));
    row->t_data = DatumGetHeapTupleHeader(record);
    row->t_len = HeapTupleHeaderGetDatumLength(row->t_data);
    return {lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row->t_data),
                                        HeapTupleHeaderGetTypMod(row->t_data)),
            row};
}

int Definition::column_number(const char* column) const {
    const int number = SPI_fnumber(type_, column);
    if (number <= 0) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("a catalog of pg_idgen has no column \"%s\"", column));
    }
    return number;
}

Datum Definition::value(const char* column, Oid type) const {
    const int number = column_number(column);
    if (SPI_gettypeid(type_, number) != type) {
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("column \"%s\" of a catalog of pg_idgen has the wrong type", column));
    }
    bool is_null = false;
    const Datum datum = SPI_getbinval(row_, type_, number, &is_null);
    if (is_null) {
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not be null", column));
    }
    return datum;
}

std::string_view Definition::name() const {
    return text(SPI_fname(type_, 1));
}

bool Definition::is_null(const char* column) const {
    return heap_attisnull(row_, column_number(column), type_);
}

std::string_view Definition::text(const char* column) const {
    return bytes_of(value(column, TEXTOID));
}

bool Definition::boolean(const char* column) const {
    return DatumGetBool(value(column, BOOLOID));
}

std::int64_t Definition::whole(const char* column, std::int64_t min, std::int64_t max) const {
    const int64 number = DatumGetInt64(value(column, INT8OID));
    if (number < min) {
        refuse(column, psprintf("It must be at least %lld.", static_cast<long long>(min)));
    }
    if (number > max) {
        refuse(column, psprintf("It must be at most %lld.", static_cast<long long>(max)));
    }
    return number;
}

double Definition::fraction(const char* column) const {
    const double number = DatumGetFloat8(value(column, FLOAT8OID));
    if (!(number >= 0 && number <= 1)) {
        refuse(column, "It must be between 0 and 1.");
    }
    return number;
}

Micros Definition::duration(const char* column, Micros max) const {
    const Interval* interval = DatumGetIntervalP(value(column, INTERVALOID));
    const int64 days = int64{interval->month} * DAYS_PER_MONTH + interval->day;
    int64 total = 0;
    if (pg_mul_s64_overflow(days, kDay, &total) ||
        pg_add_s64_overflow(total, interval->time, &total) || total < 0 || total > max) {
        refuse(column, psprintf("It must be between 0 and %lld %s.",
                                static_cast<long long>(max / kDay), max == kDay ? "day" : "days"));
    }
    return total;
}

void Definition::refuse(const char* column, const char* detail) const {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid %s for \"%s\": %s", column, printable(name()),
                   printable(SPI_getvalue(row_, type_, column_number(column)))),
            errdetail_internal("%s", detail));
}

Oid catalog_of(Kind kind) {
    const char* name = kind == Kind::kSegment ? "segments" : "snowflakes";
    return RangeVarGetRelid(makeRangeVar(pstrdup(kSchema), pstrdup(name), -1), NoLock, false);
}

std::optional<Definition> read_comment(Oid counter, TupleDesc type) {
    const char* comment = GetComment(counter, RelationRelationId, 0);
    if (comment == nullptr || comment[0] != '{') {
        return std::nullopt;
    }
    return Definition(type, parse_comment(comment, type));
}

Definition read_definition(ObjectName object, Oid counter) {
    TupleDesc type = lookup_rowtype_tupdesc_copy(get_rel_type_id(catalog_of(object.kind)), -1);
    std::optional<Definition> definition;
    visit_row(object, AccessShareLock, [&](Relation /*catalog*/, HeapTuple row) {
        definition = {type, heap_copytuple(row)};
    });
    if (!definition) {
        definition = read_comment(counter, type);
    }
    if (!definition || definition->name() != object.name) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("%s has a counter but no definition", describe(object)),
                errhint("Restore its row in idgen.%ss, or insert one.", object.info().name));
    }
    return *definition;
}

void delete_definition(ObjectName object) {
    // The row may have been written earlier in the same command.
    CommandCounterIncrement();
    visit_row(object, RowExclusiveLock,
              [](Relation catalog, HeapTuple row) { simple_heap_delete(catalog, &row->t_self); });
}

void copy_to_comment(const Definition& definition, Oid counter) {
    const Datum json = DirectFunctionCall1(
        row_to_json, heap_copy_tuple_as_datum(definition.row(), definition.type()));
    CreateComments(counter, RelationRelationId, 0, TextDatumGetCString(json));
}

}  // namespace idgen
