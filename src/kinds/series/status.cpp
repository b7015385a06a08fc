// What the views show of a series.
#include "kinds/series/calendar.h"
#include "kinds/series/counts.h"
#include "kinds/series/series.h"

namespace idgen {

// As with a tag, only those who may draw, read or monitor see how far a series has come.
IDGEN_FUNCTION(idgen_series_counts) {
    ResultSet result(fcinfo);
    const Oid counts = find_object({Kind::kSeries, bytes_of(PG_GETARG_DATUM(0))}, AccessShareLock);
    if (!OidIsValid(counts) ||
        (pg_class_aclcheck(counts, GetUserId(), ACL_INSERT | ACL_SELECT) != ACLCHECK_OK &&
         !has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))) {
        return 0;
    }
    const auto add = [](const CountRow& row, void* rows) {
        static_cast<ResultSet*>(rows)->add({text_datum(row.key.scope),
                                            Int32GetDatum(row.key.period),
                                            Int64GetDatum(row.last_number)});
    };
    each_count(counts, GetActiveSnapshot(), add, &result);
    return 0;
}

// What follows from a definition, which anybody may read.
IDGEN_FUNCTION(idgen_series_rules) {
    const SeriesRules rules = rules_of_series(bytes_of(required_argument(fcinfo, 0, "name")));
    const char* ambiguity = rules.facts.ambiguity;
    return form_row(
        result_row_type(fcinfo),
        {Int64GetDatum(rules.start),
         rules.highest_number() < INT64_MAX ? Int64GetDatum(rules.highest_number()) : Column(),
         Int32GetDatum(rules.period_of(today(rules.zone))),
         ambiguity != nullptr ? text_datum(ambiguity) : Column()});
}

}  // namespace idgen
