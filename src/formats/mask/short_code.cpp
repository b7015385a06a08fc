// Short codes: an ID, permuted by FF1 and written in an alphabet.
#include "core/mask/alphabet.h"
#include "core/mask/base62.h"
#include "formats/alphabet_argument.h"
#include "formats/mask/keyring.h"
#include "kinds/segment/draw.h"
#include "server/datum.h"

namespace idgen {
namespace {

using mask::Alphabet;
using Status = Alphabet::Outcome::Status;
using Digits = std::array<mask::Digit, mask::kMaxLength>;

// What a call site keeps between rows.
class CodeSite {
  public:
    explicit CodeSite(MemoryContext context) : keys_(context), alphabet_(context) {}

    OpenKey& key(Datum name) { return keys_.open(bytes_of(name)); }

    const Alphabet& alphabet(NullableDatum argument) {
        return alphabet_.get(argument, mask::kBase62);
    }

  private:
    Keyring keys_;
    AlphabetArgument alphabet_;
};

struct Encoder {
    const Alphabet& alphabet;
    const mask::Ff1& ff1;

    [[nodiscard]] Datum encode(std::int64_t id) const {
        const mask::Domain& domain = ff1.domain();
        const std::optional<mask::Halves> value = domain.from_id(id);
        if (!value.has_value()) {
            refuse_negative_id(id);
            ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                    errmsg("ID %lld is too large for a code of %d characters",
                           static_cast<long long>(id), domain.length()),
                    errdetail("The largest is %lld.", static_cast<long long>(domain.max_id())),
                    errhint("Pass a greater length. Shorter codes still decode."));
        }
        Digits storage;
        std::array<char, mask::kMaxLength * mask::kMaxCharacterBytes> code;
        const std::span digits(storage.data(), static_cast<std::size_t>(domain.length()));
        domain.to_digits(encrypt(ff1, *value), digits);
        return text_datum(alphabet.write(digits, code));
    }
};

// From the arguments after the first: key, length and alphabet. Empty if the result is NULL.
std::optional<Encoder> encoder_for(FunctionCallInfo fcinfo) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2)) {
        return std::nullopt;
    }
    auto& site = call_site<CodeSite>(fcinfo);
    OpenKey& key = site.key(PG_GETARG_DATUM(1));
    const std::int64_t length = PG_GETARG_INT64(2);
    const Alphabet& alphabet = site.alphabet(fcinfo->args[3]);
    const mask::Ff1* ff1 = permutation(key, alphabet.radix(), length);
    if (ff1 == nullptr) {
        const int shortest = mask::Domain::min_length(alphabet.radix());
        ereport(
            ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("length must be between %d and %d for an alphabet of %u characters, not %lld",
                   shortest, mask::Domain::max_length(alphabet.radix()), alphabet.radix(),
                   static_cast<long long>(length)),
            length < shortest ? errdetail("FF1 needs at least a million possible values.") : 0);
    }
    return Encoder{alphabet, *ff1};
}

[[noreturn]] void report_malformed(std::string_view code, const Alphabet& alphabet,
                                   const Alphabet::Outcome& outcome) {
    ereport(
        ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
        errmsg("invalid short code: \"%s\"", printable(code)),
        outcome.status == Status::kForeignCharacter
            ? errdetail("Character \"%s\" is not in the alphabet.", printable(outcome.character))
            : errdetail("A code in this alphabet has %d to %d characters.",
                        mask::Domain::min_length(alphabet.radix()),
                        mask::Domain::max_length(alphabet.radix())));
}

enum class OnBadCode { kError, kNull };

// A fault of the key or the alphabet is the application's, and is an error whatever the code.
Datum decode(FunctionCallInfo fcinfo, OnBadCode on_bad_code) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1)) {
        PG_RETURN_NULL();
    }
    auto& site = call_site<CodeSite>(fcinfo);
    OpenKey& key = site.key(PG_GETARG_DATUM(1));
    const Alphabet& alphabet = site.alphabet(fcinfo->args[2]);
    const std::string_view code = bytes_of(PG_GETARG_DATUM(0));

    Digits digits;
    const Alphabet::Outcome outcome = alphabet.read(code, digits);
    const mask::Ff1* ff1 =
        outcome.status == Status::kOk
            ? permutation(key, alphabet.radix(), static_cast<std::int64_t>(outcome.count))
            : nullptr;
    if (ff1 == nullptr) {
        if (on_bad_code == OnBadCode::kError) {
            report_malformed(code, alphabet, outcome);
        }
        PG_RETURN_NULL();
    }
    const mask::Domain& domain = ff1->domain();
    const std::optional<std::int64_t> id =
        domain.to_id(decrypt(*ff1, domain.from_digits({digits.data(), outcome.count})));
    if (!id.has_value()) {
        if (on_bad_code == OnBadCode::kError) {
            ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                    errmsg("short code \"%s\" is out of range for type bigint", printable(code)),
                    errdetail("No ID has this code under this key and alphabet."));
        }
        PG_RETURN_NULL();
    }
    PG_RETURN_INT64(*id);
}

}  // namespace

IDGEN_FUNCTION(short_code_encode) {
    const std::optional<Encoder> encoder = encoder_for(fcinfo);
    if (!encoder.has_value()) {
        PG_RETURN_NULL();
    }
    return encoder->encode(PG_GETARG_INT64(0));
}

IDGEN_FUNCTION(short_code) {
    // First, so that a call that cannot succeed uses up no ID.
    const std::optional<Encoder> encoder = encoder_for(fcinfo);
    if (!encoder.has_value()) {
        PG_RETURN_NULL();
    }
    return encoder->encode(draw_segment(fcinfo, 0));
}

IDGEN_FUNCTION(short_code_decode) {
    return decode(fcinfo, OnBadCode::kError);
}

IDGEN_FUNCTION(short_code_try_decode) {
    return decode(fcinfo, OnBadCode::kNull);
}

}  // namespace idgen
