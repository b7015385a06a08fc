// base62_encode() and base62_decode().
#include "core/mask/base62.h"

#include "core/mask/alphabet.h"
#include "formats/arguments.h"
#include "server/datum.h"

namespace idgen {

IDGEN_FUNCTION(base62_encode) {
    constexpr std::size_t kMaxWidth = 255;
    const std::int64_t id = PG_GETARG_INT64(0);
    const std::size_t width = size_between("width", PG_GETARG_INT64(1), 0, kMaxWidth);
    refuse_negative_id(id);

    mask::Base62Buffer buffer;
    const std::string_view digits = mask::base62_encode(static_cast<std::uint64_t>(id), buffer);
    const std::size_t size = width == 0 ? digits.size() : width;
    if (digits.size() > size) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("ID %lld is too large for a width of %zu", static_cast<long long>(id), size),
                errdetail("It has %zu digits in base 62.", digits.size()));
    }
    auto* result = static_cast<text*>(palloc(VARHDRSZ + size));
    SET_VARSIZE(result, VARHDRSZ + size);
    std::copy(digits.begin(), digits.end(),
              std::fill_n(VARDATA(result), size - digits.size(), '0'));
    PG_RETURN_TEXT_P(result);
}

IDGEN_FUNCTION(base62_decode) {
    using Status = mask::Base62Result::Status;
    const std::string_view code = bytes_of(PG_GETARG_DATUM(0));
    const mask::Base62Result result = mask::base62_decode(code);
    if (result.status == Status::kTooLarge) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("base-62 number \"%s\" is out of range for type bigint", printable(code)));
    }
    if (result.status != Status::kOk) {
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid base-62 number: \"%s\"", printable(code)),
                result.status == Status::kEmpty
                    ? errdetail("It is empty.")
                    : errdetail("Character \"%s\" is not one of 0-9, A-Z and a-z.",
                                printable(mask::first_character(code.substr(result.offset),
                                                                character_bytes))));
    }
    PG_RETURN_INT64(result.id);
}

}  // namespace idgen
