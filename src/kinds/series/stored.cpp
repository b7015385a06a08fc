// The numbers that an attached column holds, for idgen.resync().
#include "core/ascii.h"
#include "kinds/series/attachment.h"
#include "kinds/series/scan.h"

namespace idgen {
namespace {

Relation open_as_owner(Oid id) {
    Relation table = try_relation_open(id, AccessShareLock);
    if (table == nullptr || table->rd_rel->relkind != RELKIND_RELATION ||
        RELATION_IS_OTHER_TEMP(table)) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("%s is not a table that can be read here",
                       DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(id)))));
    }
    if (!owns_relation(id, GetUserId())) {
        aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(table));
    }
    return table;
}

const Trigger& trigger_named(Relation table, const char* name) {
    for (int i = 0; table->trigdesc != nullptr && i < table->trigdesc->numtriggers; ++i) {
        if (strcmp(table->trigdesc->triggers[i].tgname, name) == 0) {
            return table->trigdesc->triggers[i];
        }
    }
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("trigger \"%s\" on table \"%s\" does not exist", name,
                   RelationGetRelationName(table)));
}

// Nothing for a value that the series could not have made, and so cannot repeat.
std::optional<FormatValues> read_value(const Attachment& attachment, const SeriesRules& rules,
                                       TupleTableSlot* row, Datum value) {
    const std::optional<std::string_view> scope = attachment.scope_of(row);
    if (!scope || scope->size() > kMaxScopeBytes) {
        return std::nullopt;
    }
    const std::optional<Date> date = attachment.date_of(row, rules.zone);
    const std::string_view text = text_of(value, attachment.number().base_type);
    // A text shows its own period, whatever the time column says by now.
    if (attachment.holds_text()) {
        return read_formatted(rules.format, text, *scope, date.value_or(Date{2050, 1, 1}).year);
    }
    const std::optional<std::int64_t> number = parse_integer(text, 0);
    if (!number || (!date && rules.period != Period::kNone)) {
        return std::nullopt;
    }
    return FormatValues{*number, date.value_or(Date{}), *scope};
}

}  // namespace

// A row for each value in one table or partition. It is all NULL for a value that cannot be read.
IDGEN_FUNCTION(idgen_series_stored_numbers) {
    const ResultSet result(fcinfo);
    Relation table = open_as_owner(PG_GETARG_OID(0));
    const Attachment attachment(table, trigger_named(table, NameStr(*PG_GETARG_NAME(1))));
    const Series& series = open_series(attachment.series_name());

    // Under any isolation level, a row that has been committed holds a number that is taken.
    each_row(table, GetLatestSnapshot(), [&](TupleTableSlot* row) {
        bool is_null = false;
        const Datum value = slot_getattr(row, attachment.number().position, &is_null);
        if (is_null) {
            return;
        }
        const bool shows_period = attachment.holds_text() || attachment.has_time() ||
                                  series.rules.period == Period::kNone;
        if (const auto read =
                shows_period ? read_value(attachment, series.rules, row, value) : std::nullopt) {
            result.add({text_datum(read->scope),
                        Int32GetDatum(period_start(series.rules.period, read->date)),
                        Int64GetDatum(read->number)});
        } else {
            result.add({Column(), Column(), Column()});
        }
    });
    table_close(table, NoLock);
    return 0;
}

}  // namespace idgen
