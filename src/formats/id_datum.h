// The types uuid and ulid are stored alike, so these serve both.
#pragma once

#include "core/uuid/formats.h"
#include "server/pg.h"

namespace idgen {

inline Id128 id_of(Datum datum) {
    return load_id(DatumGetUUIDP(datum)->data);
}

inline Datum id_datum(Id128 id) {
    auto* stored = static_cast<pg_uuid_t*>(palloc(sizeof(pg_uuid_t)));
    store_id(id, stored->data);
    return UUIDPGetDatum(stored);
}

inline Id128 require_version(Datum datum, unsigned expected) {
    const Id128 uuid = id_of(datum);
    const std::optional<unsigned> version = version_of(uuid);
    if (version != expected) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("UUID \"%s\" is not of version %u",
                       DatumGetCString(DirectFunctionCall1(uuid_out, datum)), expected),
                version ? errdetail("It is of version %u.", *version)
                        : errdetail("It is of a variant that has no version."));
    }
    return uuid;
}

}  // namespace idgen
