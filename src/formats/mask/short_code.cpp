// Short codes: an ID, permuted by FF1 and written in an alphabet.
#include "core/mask/alphabet.h"
#include "core/mask/base62.h"
#include "formats/mask/arguments.h"
#include "formats/mask/keyring.h"
#include "kinds/segment/draw.h"
#include "server/datum.h"

namespace idgen {
namespace {

using mask::Alphabet;
using Status = Alphabet::Outcome::Status;
using Digits = std::array<mask::Digit, mask::kMaxLength>;

const Alphabet& base62_alphabet() {
    static std::array<Alphabet::Letter, 2 * mask::kBase62.size()> storage;
    static Alphabet alphabet;
    if (alphabet.radix() == 0) {
        (void)alphabet.assign(mask::kBase62, character_bytes, storage);
    }
    return alphabet;
}

[[noreturn]] void report_bad_alphabet(const Alphabet::Outcome& outcome) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            outcome.status == Status::kRepeated
                ? errmsg("alphabet repeats the character \"%s\"", printable(outcome.character))
                : errmsg("alphabet must have between %u and %u characters", mask::kMinRadix,
                         mask::kMaxRadix));
}

// What a call site keeps between rows.
class CodeSite {
  public:
    explicit CodeSite(MemoryContext context) : keys_(context), context_(context) {}

    OpenKey& key(Datum name) { return keys_.open(bytes_of(name)); }

    const Alphabet& alphabet(NullableDatum argument) {
        if (argument.isnull) {
            return base62_alphabet();
        }
        const std::string_view text = bytes_of(argument.value);
        if (text_.empty() || text != text_) {
            replace_alphabet(text);
        }
        return alphabet_;
    }

  private:
    void replace_alphabet(std::string_view text) {
        if (text.size() > mask::kMaxRadix * mask::kMaxCharacterBytes) {
            report_bad_alphabet({Status::kTooMany});
        }
        text_ = {};
        const std::size_t letters = Alphabet::storage_for(text);
        if (memory_ != nullptr) {
            pfree(memory_);
            memory_ = nullptr;
        }
        memory_ = MemoryContextAlloc(context_, letters * sizeof(Alphabet::Letter) + text.size());
        auto* storage = static_cast<Alphabet::Letter*>(memory_);
        const Alphabet::Outcome outcome =
            alphabet_.assign(text, character_bytes, {storage, letters});
        if (outcome.status != Status::kOk) {
            report_bad_alphabet(outcome);
        }
        char* copy = reinterpret_cast<char*>(storage + letters);
        text_ = {copy, std::copy(text.begin(), text.end(), copy)};
    }

    Keyring keys_;
    MemoryContext context_;
    void* memory_ = nullptr;  // the alphabet's storage, and then its text
    std::string_view text_;   // empty while there is no valid alphabet
    Alphabet alphabet_;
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
