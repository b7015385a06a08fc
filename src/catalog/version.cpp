#include "catalog/version.h"

#include "server/datum.h"

namespace idgen {
namespace {

bool is_catalog_updated() {
    Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
                CStringGetDatum("pg_idgen"));
    SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
    bool is_updated = false;
    if (HeapTuple row = systable_getnext(scan)) {
        bool is_null = false;
        is_updated =
            bytes_of(heap_getattr(row, Anum_pg_extension_extversion, RelationGetDescr(extensions),
                                  &is_null)) == IDGEN_VERSION;
    }
    systable_endscan(scan);
    table_close(extensions, AccessShareLock);
    return is_updated;
}

}  // namespace

void require_updated_catalog() {
    if (!creating_extension && !is_catalog_updated()) {
        report_outdated_catalog();
    }
}

void report_outdated_catalog() {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this database has not been updated to pg_idgen %s", IDGEN_VERSION),
            errdetail("Until then it can draw and decode IDs, but not be administered."),
            errhint("Run ALTER EXTENSION pg_idgen UPDATE."));
}

}  // namespace idgen
