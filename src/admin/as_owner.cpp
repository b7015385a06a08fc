// Reading a table with the rights of its owner, as ANALYZE does. Its casts, index expressions and
// policies are the owner's code, and must not run with the rights of an administrator.
#include "catalog/version.h"
#include "citus/cluster.h"
#include "server/datum.h"
#include "server/roles.h"

namespace idgen {

IDGEN_FUNCTION(idgen_query_as_owner) {
    require_updated_catalog();
    Relation table = try_relation_open(PG_GETARG_OID(0), AccessShareLock);
    if (table == nullptr) {
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", PG_GETARG_OID(0)));
    }
    if (!may_act_as(GetUserId(), table->rd_rel->relowner)) {
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("must be owner of table %s", RelationGetRelationName(table)));
    }
    relation_close(table, NoLock);
    const char* query = text_to_cstring(PG_GETARG_TEXT_PP(1));

    Datum result = 0;
    const bool is_as_caller = PG_GETARG_BOOL(2);
    const Oid reader = is_as_caller ? GetUserId() : owner_of(PG_GETARG_OID(0));
    // Citus' workers obey forced policies, so those must refuse us here.
    const bool is_sharded = citus::is_citus_table(PG_GETARG_OID(0));
    run_restricted(reader, is_sharded ? 0 : SECURITY_NOFORCE_RLS, [&] {
        // Under any isolation level, a row that has been committed holds an ID that is taken.
        PushActiveSnapshot(GetLatestSnapshot());
        SPI_connect();
        if (SPI_execute(query, true, 0) != SPI_OK_SELECT || SPI_processed != 1 ||
            SPI_gettypeid(SPI_tuptable->tupdesc, 1) != INT8ARRAYOID) {
            ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                    errmsg("query must return one array of bigint"));
        }
        result = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &fcinfo->isnull);
        if (!fcinfo->isnull) {
            result = SPI_datumTransfer(result, false, -1);
        }
        SPI_finish();
        PopActiveSnapshot();
    });
    return result;
}

}  // namespace idgen
