// Reading the version and the time out of an ID, and converting between versions 1 and 6.
#include "core/uuid/formats.h"
#include "formats/id_datum.h"
#include "server/clock.h"

namespace idgen {

IDGEN_FUNCTION(idgen_uuid_version) {
    const std::optional<unsigned> version = version_of(id_of(PG_GETARG_DATUM(0)));
    if (!version) {
        PG_RETURN_NULL();
    }
    PG_RETURN_INT32(static_cast<int32>(*version));
}

IDGEN_FUNCTION(idgen_uuid_timestamp) {
    const std::optional<Micros> instant = uuid_instant(id_of(PG_GETARG_DATUM(0)));
    if (!instant) {
        PG_RETURN_NULL();
    }
    PG_RETURN_TIMESTAMPTZ(to_timestamp(*instant));
}

IDGEN_FUNCTION(idgen_ulid_timestamp) {
    PG_RETURN_TIMESTAMPTZ(to_timestamp(ulid_instant(id_of(PG_GETARG_DATUM(0)))));
}

IDGEN_FUNCTION(idgen_uuid_v1_to_v6) {
    return id_datum(v1_to_v6(require_version(PG_GETARG_DATUM(0), 1)));
}

IDGEN_FUNCTION(idgen_uuid_v6_to_v1) {
    return id_datum(v6_to_v1(require_version(PG_GETARG_DATUM(0), 6)));
}

}  // namespace idgen
