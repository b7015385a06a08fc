// TypeIDs between SQL and C++, as text and as the type typeid.
#pragma once

#include "core/uuid/stored_typeid.h"
#include "server/datum.h"

namespace idgen {

inline TypeId typeid_of(Datum datum) {
    const StoredTypeId stored(bytes_of(datum));
    return {TypeId::Status::kOk, stored.prefix(), stored.uuid()};
}

inline Datum typeid_datum(std::string_view prefix, Id128 uuid) {
    const std::size_t size = VARHDRSZ + StoredTypeId::size_for(prefix);
    auto* value = static_cast<varlena*>(palloc(size));
    SET_VARSIZE(value, size);
    StoredTypeId::write(prefix, uuid, VARDATA(value));
    return PointerGetDatum(value);
}

// Raises an error for text that is no TypeID, unless `context` takes soft errors.
TypeId read_typeid(std::string_view text, Node* context = nullptr);

// Raises an error for a text argument that is no prefix.
std::string_view valid_prefix(Datum datum);

}  // namespace idgen
