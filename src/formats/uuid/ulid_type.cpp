// What the type ulid does not share with uuid. Comparison, sorting, hashing and the binary format
// are the server's own code for uuid, which the extension's script declares again for ulid.
#include "core/uuid/ulid_text.h"
#include "formats/id_datum.h"
#include "server/datum.h"

namespace idgen {
namespace {

using Status = ParsedUlid::Status;

// Names the first character of `text`, by number if it could be invisible or pass for a digit.
const char* name_character(std::string_view text) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(text.data());
    if (bytes[0] >= ' ' && bytes[0] <= '~') {
        return psprintf("Character \"%c\"", bytes[0]);
    }
    if (GetDatabaseEncoding() == PG_UTF8 &&
        static_cast<std::size_t>(pg_utf_mblen(bytes)) <= text.size()) {
        return psprintf("Character U+%04X", utf8_to_unicode(bytes));
    }
    return psprintf("Byte 0x%02X", bytes[0]);
}

// An argument of ereport().
int explain_syntax_error(const ParsedUlid& parsed) {
    if (parsed.status == Status::kBadUuid) {
        return errdetail("A UUID has 32 hexadecimal digits, usually grouped 8-4-4-4-12.");
    }
    if (parsed.status == Status::kBadLength) {
        return errdetail("The length of a ULID must be %zu characters, not %zu.", kUlidLength,
                         parsed.trimmed.size());
    }
    errhint("A ULID is %zu characters from 0-9 and A-Z, except U.", kUlidLength);
    return errdetail("%s at position %zu is not allowed in a ULID.",
                     name_character(parsed.trimmed.substr(parsed.offset)), parsed.offset + 1);
}

}  // namespace

IDGEN_FUNCTION(idgen_ulid_in) {
    const std::string_view input = PG_GETARG_CSTRING(0);
    const ParsedUlid parsed = parse_ulid(input);
    if (parsed.status == Status::kTooLarge) {
        ereturn(fcinfo->context, Datum{0}, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("value \"%s\" is out of range for type %s", printable(input), "ulid"),
                errdetail("The largest ULID is 7ZZZZZZZZZZZZZZZZZZZZZZZZZ."));
    }
    if (parsed.status != Status::kOk) {
        ereturn(fcinfo->context, Datum{0}, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid input syntax for type %s: \"%s\"", "ulid", printable(input)),
                explain_syntax_error(parsed));
    }
    return id_datum(parsed.value);
}

IDGEN_FUNCTION(idgen_ulid_out) {
    auto* text = static_cast<char*>(palloc(kUlidLength + 1));
    format_ulid(id_of(PG_GETARG_DATUM(0)), std::span<char, kUlidLength>(text, kUlidLength));
    text[kUlidLength] = '\0';
    PG_RETURN_CSTRING(text);
}

IDGEN_FUNCTION(idgen_ulid_from_bytea) {
    const std::string_view bytes = bytes_of(PG_GETARG_DATUM(0));
    if (bytes.size() != Id128::kBytes) {
        ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                errmsg("invalid input length for type %s", "ulid"),
                errdetail("The length of a ULID must be %zu bytes, not %zu.", Id128::kBytes,
                          bytes.size()));
    }
    return PointerGetDatum(std::memcpy(palloc(bytes.size()), bytes.data(), bytes.size()));
}

IDGEN_FUNCTION(idgen_ulid_smaller) {
    return PG_GETARG_DATUM(id_of(PG_GETARG_DATUM(0)) <= id_of(PG_GETARG_DATUM(1)) ? 0 : 1);
}

IDGEN_FUNCTION(idgen_ulid_larger) {
    return PG_GETARG_DATUM(id_of(PG_GETARG_DATUM(0)) >= id_of(PG_GETARG_DATUM(1)) ? 0 : 1);
}

}  // namespace idgen
