// The rows of idgen.series_status.
#include "kinds/series/counts.h"
#include "kinds/series/scan.h"
#include "server/datum.h"

namespace idgen {

// As with a tag, only those who may draw, read or monitor see how far a series has come.
IDGEN_FUNCTION(idgen_series_counts) {
    const ResultSet result(fcinfo);
    const Oid counts = find_object({Kind::kSeries, bytes_of(PG_GETARG_DATUM(0))}, AccessShareLock);
    if (!OidIsValid(counts) ||
        (pg_class_aclcheck(counts, GetUserId(), ACL_INSERT | ACL_SELECT) != ACLCHECK_OK &&
         !has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))) {
        return 0;
    }
    Relation table = table_open(counts, NoLock);
    require_count_table(table);
    each_row(table, GetActiveSnapshot(), [&](TupleTableSlot* slot) {
        const auto [key, stored] = read_count_row(table, slot);
        result.add({text_datum(key.scope), Int32GetDatum(key.period),
                    Int64GetDatum(held_count(key).value_or(stored))});
    });
    table_close(table, NoLock);
    return 0;
}

}  // namespace idgen
