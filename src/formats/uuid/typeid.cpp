// The TypeID functions of pg_idgen_formats.
#include "core/uuid/typeid.h"

#include "formats/uuid/generate.h"
#include "formats/uuid/id_datum.h"
#include "server/datum.h"

namespace idgen {
namespace {

int errdetail_prefix() {
    return errdetail(
        "A prefix has up to %zu of the characters a-z and \"_\", and begins and ends with a "
        "letter.",
        kMaxTypeIdPrefix);
}

std::string_view valid_prefix(Datum datum) {
    const std::string_view prefix = bytes_of(datum);
    if (!is_typeid_prefix(prefix)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid TypeID prefix: \"%s\"", printable(prefix)), errdetail_prefix());
    }
    return prefix;
}

TypeId valid_typeid(Datum datum) {
    const std::string_view text = bytes_of(datum);
    const TypeId id = parse_typeid(text);
    if (id.status != TypeId::Status::kOk) {
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid TypeID: \"%s\"", printable(text)),
                id.status == TypeId::Status::kBadPrefix
                    ? errdetail_prefix()
                    : errdetail("A suffix has %zu of the characters 0-9 and a-z except i, l, o and "
                                "u, and begins with 0 to 7.",
                                kBase32Length),
                errhint("A TypeID has no capitals, and no space around it."));
    }
    return id;
}

Datum typeid_datum(std::string_view prefix, Id128 uuid) {
    TypeIdBuffer buffer;
    return text_datum(format_typeid(prefix, uuid, buffer));
}

}  // namespace

IDGEN_FUNCTION(idgen_typeid_generate) {
    return typeid_datum(valid_prefix(PG_GETARG_DATUM(0)), next_uuid_v7());
}

IDGEN_FUNCTION(idgen_typeid_encode) {
    return typeid_datum(valid_prefix(PG_GETARG_DATUM(0)), id_of(PG_GETARG_DATUM(1)));
}

IDGEN_FUNCTION(idgen_typeid_decode) {
    return id_datum(valid_typeid(PG_GETARG_DATUM(0)).uuid);
}

IDGEN_FUNCTION(idgen_typeid_prefix) {
    return text_datum(valid_typeid(PG_GETARG_DATUM(0)).prefix);
}

IDGEN_FUNCTION(idgen_typeid_is_valid) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    const TypeId id = parse_typeid(bytes_of(PG_GETARG_DATUM(0)));
    PG_RETURN_BOOL(id.status == TypeId::Status::kOk &&
                   (PG_ARGISNULL(1) || id.prefix == bytes_of(PG_GETARG_DATUM(1))));
}

}  // namespace idgen
