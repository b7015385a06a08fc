// Making TypeIDs and taking them apart. Each function that reads one has two entry points: for
// text, and with "stored" in its name, for the type typeid.
#include "formats/id_datum.h"
#include "formats/uuid/generate.h"
#include "formats/uuid/typeid_datum.h"
#include "server/clock.h"

namespace idgen {
namespace {

Datum as_text(std::string_view prefix, Id128 uuid) {
    TypeIdBuffer buffer;
    return text_datum(format_typeid(prefix, uuid, buffer));
}

TypeId text_argument(FunctionCallInfo fcinfo) {
    return read_typeid(bytes_of(PG_GETARG_DATUM(0)));
}

TypeId unchecked_text_argument(FunctionCallInfo fcinfo) {
    return parse_typeid(bytes_of(PG_GETARG_DATUM(0)));
}

TypeId stored_argument(FunctionCallInfo fcinfo) {
    return typeid_of(PG_GETARG_DATUM(0));
}

Datum bound(FunctionCallInfo fcinfo, Id128 fill) {
    const std::string_view prefix = valid_prefix(PG_GETARG_DATUM(0));
    return typeid_datum(prefix, uuid_v7_at(PG_GETARG_TIMESTAMPTZ(1), fill));
}

Datum decode_with_prefix(FunctionCallInfo fcinfo, TypeId id) {
    const std::string_view prefix = valid_prefix(PG_GETARG_DATUM(1));
    if (id.prefix != prefix) {
        TypeIdBuffer buffer;
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("TypeID \"%s\" does not have the prefix \"%s\"",
                       c_string(format_typeid(id.prefix, id.uuid, buffer)), c_string(prefix)));
    }
    return id_datum(id.uuid);
}

Datum try_decode(FunctionCallInfo fcinfo, TypeId id) {
    const std::string_view prefix = valid_prefix(PG_GETARG_DATUM(1));
    if (id.status != TypeId::Status::kOk || id.prefix != prefix) {
        PG_RETURN_NULL();
    }
    return id_datum(id.uuid);
}

Datum is_valid(FunctionCallInfo fcinfo, TypeId (*argument)(FunctionCallInfo)) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    const TypeId id = argument(fcinfo);
    PG_RETURN_BOOL(id.status == TypeId::Status::kOk &&
                   (PG_ARGISNULL(1) || id.prefix == bytes_of(PG_GETARG_DATUM(1))));
}

Datum time_in(FunctionCallInfo fcinfo, TypeId id) {
    const std::optional<Micros> instant = uuid_instant(id.uuid);
    if (!instant) {
        PG_RETURN_NULL();
    }
    PG_RETURN_TIMESTAMPTZ(to_timestamp(*instant));
}

}  // namespace

IDGEN_FUNCTION(idgen_typeid_new) {
    return typeid_datum(valid_prefix(PG_GETARG_DATUM(0)), next_uuid_v7());
}

IDGEN_FUNCTION(idgen_typeid_generate) {
    return as_text(valid_prefix(PG_GETARG_DATUM(0)), next_uuid_v7());
}

IDGEN_FUNCTION(idgen_typeid_encode) {
    return as_text(valid_prefix(PG_GETARG_DATUM(0)), id_of(PG_GETARG_DATUM(1)));
}

IDGEN_FUNCTION(idgen_typeid_min) {
    return bound(fcinfo, kNoBits);
}

IDGEN_FUNCTION(idgen_typeid_max) {
    return bound(fcinfo, kAllBits);
}

IDGEN_FUNCTION(idgen_typeid_decode) {
    return id_datum(text_argument(fcinfo).uuid);
}

IDGEN_FUNCTION(idgen_stored_typeid_decode) {
    return id_datum(stored_argument(fcinfo).uuid);
}

IDGEN_FUNCTION(idgen_typeid_decode_with_prefix) {
    return decode_with_prefix(fcinfo, text_argument(fcinfo));
}

IDGEN_FUNCTION(idgen_stored_typeid_decode_with_prefix) {
    return decode_with_prefix(fcinfo, stored_argument(fcinfo));
}

IDGEN_FUNCTION(idgen_typeid_try_decode) {
    return try_decode(fcinfo, unchecked_text_argument(fcinfo));
}

IDGEN_FUNCTION(idgen_stored_typeid_try_decode) {
    return try_decode(fcinfo, stored_argument(fcinfo));
}

IDGEN_FUNCTION(idgen_typeid_prefix) {
    return text_datum(text_argument(fcinfo).prefix);
}

IDGEN_FUNCTION(idgen_stored_typeid_prefix) {
    return text_datum(stored_argument(fcinfo).prefix);
}

IDGEN_FUNCTION(idgen_typeid_timestamp) {
    return time_in(fcinfo, text_argument(fcinfo));
}

IDGEN_FUNCTION(idgen_stored_typeid_timestamp) {
    return time_in(fcinfo, stored_argument(fcinfo));
}

IDGEN_FUNCTION(idgen_typeid_is_valid) {
    return is_valid(fcinfo, unchecked_text_argument);
}

IDGEN_FUNCTION(idgen_stored_typeid_is_valid) {
    return is_valid(fcinfo, stored_argument);
}

}  // namespace idgen
