#include "citus/sequence_part.h"

#include "catalog/object.h"
#include "citus/cluster.h"

namespace idgen::citus {

bool has_foreign_part(const FormData_pg_sequence& options) {
    constexpr int kPartBits = 48;
    const std::int64_t group = local_group().value_or(0);
    if (group == 0 || options.seqtypid != INT8OID) {
        return false;
    }
    // Citus ends a part with the first value of the next.
    const bool is_own = options.seqmin > 0 && (options.seqmin - 1) >> kPartBits == group &&
                        (options.seqmax - 2) >> kPartBits == group;
    return !is_own && !first_row(psprintf("SELECT 1 FROM pg_dist_object WHERE "
                                          "classid = 'pg_class'::regclass AND objid = '%u'::oid",
                                          options.seqrelid))
                           .empty();
}

void require_own_part(const FormData_pg_sequence& options) {
    if (has_foreign_part(options)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("sequence %s has another node's values on this Citus worker",
                       qualified_name(options.seqrelid)),
                errdetail("A promoted clone keeps the bounds of the node that it copied."),
                errhint("Call start_metadata_sync_to_node() for this node on the coordinator."));
    }
}

IDGEN_FUNCTION(idgen_has_foreign_part) {
    HeapTuple row = SearchSysCacheCopy1(SEQRELID, PG_GETARG_DATUM(0));
    PG_RETURN_BOOL(row != nullptr &&
                   has_foreign_part(*reinterpret_cast<Form_pg_sequence>(GETSTRUCT(row))));
}

}  // namespace idgen::citus
