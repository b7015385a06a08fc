// Symbols that only the script of 1.0 names, and that stored data needs.
//
// pg_upgrade looks them up. A dump with grants on 1.0's internals restores only under that
// version's catalog, whose triggers and views call them. So does the update from it.
#include "generator/definition/commands.h"

namespace idgen {
namespace {

Datum check_definition(Kind id, FunctionCallInfo fcinfo) {
    const GeneratorKind& kind = generator_kind(id);
    kind.check(Definition::from_record(kind, PG_GETARG_DATUM(0)));
    PG_RETURN_VOID();
}

}  // namespace

IDGEN_FUNCTION(idgen_check_segment) {
    return check_definition(Kind::kSegment, fcinfo);
}

IDGEN_FUNCTION(idgen_check_snowflake) {
    return check_definition(Kind::kSnowflake, fcinfo);
}

IDGEN_FUNCTION(idgen_store_segment) {
    return store_definition(fcinfo);
}

IDGEN_FUNCTION(idgen_store_snowflake) {
    return store_definition(fcinfo);
}

}  // namespace idgen
