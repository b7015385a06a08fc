#include "formats/uuid/typeid_datum.h"

namespace idgen {
namespace {

int errdetail_prefix() {
    return errdetail(
        "A prefix has up to %zu of the characters a-z and \"_\", and begins and ends with a "
        "letter.",
        kMaxTypeIdPrefix);
}

}  // namespace

TypeId read_typeid(std::string_view text, Node* context) {
    const TypeId id = parse_typeid(text);
    if (id.status != TypeId::Status::kOk) {
        ereturn(context, id, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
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

std::string_view valid_prefix(Datum datum) {
    const std::string_view prefix = bytes_of(datum);
    if (!is_typeid_prefix(prefix)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid TypeID prefix: \"%s\"", printable(prefix)), errdetail_prefix());
    }
    return prefix;
}

}  // namespace idgen
