// Creating, altering, advancing, dropping and sharing series.
#include "generator/definition/commands.h"

#include "catalog/lifecycle.h"
#include "kinds/series/calendar.h"
#include "kinds/series/counts.h"
#include "kinds/series/scope.h"
#include "kinds/series/series.h"

namespace idgen {
namespace {

const Series& open_series_to_advance(FunctionCallInfo fcinfo) {
    PreventCommandIfReadOnly("series_advance()");
    PreventCommandIfParallelMode("series_advance()");
    const Series& series = open_series(bytes_of(required_argument(fcinfo, 0, "name")));
    if (!owns_relation(series.table, GetUserId())) {
        report_not_owner(series.object());
    }
    return series;
}

}  // namespace

IDGEN_FUNCTION(series_create) {
    const Definition definition = definition_from_call(series_kind(), fcinfo);
    series_kind().check(definition);
    refuse_ambiguous_format(definition);
    create_definition(definition, count_table_definition(definition.object()), fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(series_set) {
    refuse_ambiguous_format(set_option(series_kind(), fcinfo));
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_series_drop) {
    drop_generator(series_kind(), fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(series_grant) {
    grant_object(Kind::kSeries, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(series_revoke) {
    revoke_object(Kind::kSeries, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(series_advance) {
    const Series& series = open_series_to_advance(fcinfo);
    const int64 past = DatumGetInt64(required_argument(fcinfo, 1, "past"));
    const std::string_view scope = bytes_of(required_argument(fcinfo, 2, "scope"));
    FormatValues place{0, date_argument(fcinfo, 3, series.rules.zone), {}};
    set_given_scope(place, scope, series.rules.facts);
    raise_count(series.count_of(place.scope, place.date), past);
    PG_RETURN_VOID();
}

// For resync. An INSERT would do the same, but run the table's triggers with the caller's rights.
IDGEN_FUNCTION(idgen_series_advance_period) {
    const Series& series = open_series_to_advance(fcinfo);
    raise_count({series.table, PG_GETARG_INT32(3), bytes_of(PG_GETARG_DATUM(2))},
                PG_GETARG_INT64(1));
    PG_RETURN_VOID();
}

// The start of series_reset(). Its lock waits for every transaction that has drawn, or has stored a
// number. Returns the scope as it is counted.
IDGEN_FUNCTION(idgen_series_begin_reset) {
    PreventCommandIfReadOnly("series_reset()");
    const std::string_view name = bytes_of(required_argument(fcinfo, 0, "name"));
    lock_to_alter({Kind::kSeries, name});
    if (PG_ARGISNULL(1)) {
        PG_RETURN_NULL();
    }
    FormatValues place{};
    set_given_scope(place, bytes_of(PG_GETARG_DATUM(1)), open_series(name).rules.facts);
    return text_datum(place.scope);
}

IDGEN_FUNCTION(idgen_series_forget_period) {
    const Series& series = open_series_to_advance(fcinfo);
    lock_to_alter(series.object());
    forget_count({series.table, PG_GETARG_INT32(2), bytes_of(PG_GETARG_DATUM(1))});
    PG_RETURN_VOID();
}

// The trigger of a series' table. INSERT on that table is the right to draw, and must not let a
// role set a count. For the owner an INSERT is an advance, so that a restore can load counts over
// those that migrations have made.
IDGEN_FUNCTION(idgen_series_raise_count) {
    const auto* trigger = reinterpret_cast<TriggerData*>(fcinfo->context);
    if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
        !TRIGGER_FIRED_BEFORE(trigger->tg_event) || !TRIGGER_FIRED_BY_INSERT(trigger->tg_event)) {
        ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
                errmsg("function must be the BEFORE INSERT row trigger of a series' table"));
    }
    Relation table = trigger->tg_relation;
    if (table->rd_rel->relowner != GetUserId() &&
        !owns_relation(RelationGetRelid(table), GetUserId())) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of table %s", RelationGetRelationName(table)),
                errhint("Draw with series_next()."));
    }
    // This is how write_count() runs.
    if (InSecurityRestrictedOperation()) {
        return PointerGetDatum(trigger->tg_trigtuple);
    }
    require_count_table(table);
    const CountRow row = read_count_row(table, trigger->tg_trigslot);
    // A subscription goes on to update the row, so there is no use in holding it in memory.
    if (held_count(row.key)) {
        raise_count(row.key, row.last_number);
    } else {
        write_count(row.key, 0, row.last_number);
    }
    return PointerGetDatum(nullptr);
}

}  // namespace idgen
