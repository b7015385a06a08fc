// The types uuid and ulid are stored alike, so these serve both.
#pragma once

#include "core/uuid/id128.h"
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

}  // namespace idgen
