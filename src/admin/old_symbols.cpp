// Functions that only the catalog of 1.0 names. A database keeps that catalog until it is updated.
#include "generator/commands.h"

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
