// sqids_encode() and sqids_decode().
#include "core/number_list/sqids.h"

#include "core/ascii.h"
#include "formats/number_list/arguments.h"

namespace idgen {
namespace {

constexpr std::size_t kMaxWords = 10'000;
constexpr std::size_t kMaxWordBytes = 255;

// What a call site keeps between rows.
class SqidsSite {
  public:
    explicit SqidsSite(MemoryContext context) : alphabet_(context), words_(context) {}

    const Sqids& sqids(NullableDatum argument) {
        const std::string_view alphabet = bytes_or(argument, Sqids::kDefaultAlphabet);
        if (!alphabet_.equals(alphabet)) {
            const Letters letters = letters_of(alphabet, Sqids::kMinLetters);
            if (letters.size() != alphabet.size()) {
                const char repeated = *std::ranges::mismatch(alphabet, letters.view()).in1;
                ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                        errmsg("alphabet repeats the character \"%c\"", repeated));
            }
            alphabet_.remember(alphabet);
            sqids_.emplace(letters);
        }
        return *sqids_;
    }

    Blocklist blocklist(NullableDatum argument) {
        if (argument.isnull) {
            return {};
        }
        ArrayType* array = DatumGetArrayTypeP(argument.value);
        const std::string_view bytes(reinterpret_cast<const char*>(array), VARSIZE(array));
        if (!words_.equals(bytes)) {
            prepare_blocklist(array, bytes);
        }
        return blocklist_;
    }

  private:
    void prepare_blocklist(ArrayType* array, std::string_view bytes) {
        const std::size_t count = checked_length(array, "blocklist", kMaxWords);
        // The views come first, and then the words in lower case.
        const std::span memory = words_.start_over<std::string_view>(
            count + bytes.size() / sizeof(std::string_view) + 1, bytes);
        char* end = reinterpret_cast<char*>(&memory[count]);
        Datum* elements = nullptr;
        int ignored = 0;
        deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &elements, nullptr, &ignored);
        for (std::size_t index = 0; index < count; ++index) {
            const std::string_view word = bytes_of(elements[index]);
            if (word.size() > kMaxWordBytes) {
                ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                        errmsg("a word of blocklist must have at most %zu bytes, not %zu",
                               kMaxWordBytes, word.size()));
            }
            memory[index] = {end, word.size()};
            end = std::transform(word.begin(), word.end(), end, to_lower);
        }
        blocklist_ = Blocklist(memory.first(count));
        words_.accept();
    }

    LastArgument alphabet_;
    LastArgument words_;
    std::optional<Sqids> sqids_;
    Blocklist blocklist_;
};

}  // namespace

IDGEN_FUNCTION(idgen_sqids_encode) {
    if (PG_ARGISNULL(0) || PG_ARGISNULL(2)) {
        PG_RETURN_NULL();
    }
    auto& site = call_site<SqidsSite>(fcinfo);
    const Numbers numbers = nonnegative_numbers_of(PG_GETARG_DATUM(0));
    const Sqids& sqids = site.sqids(fcinfo->args[1]);
    const std::size_t min_length =
        size_between("min_length", PG_GETARG_INT64(2), 0, Sqids::kMaxMinLength);
    const std::optional<std::string_view> id = sqids.encode(
        numbers, min_length, site.blocklist(fcinfo->args[3]), buffer_for_id(numbers, min_length));
    if (!id.has_value()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("every ID for these numbers has a word of the blocklist"),
                errhint("Pass a longer alphabet or a shorter blocklist."));
    }
    return text_datum(*id);
}

IDGEN_FUNCTION(idgen_sqids_decode) {
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    const Sqids& sqids = call_site<SqidsSite>(fcinfo).sqids(fcinfo->args[1]);
    const std::string_view id = id_text_of(PG_GETARG_DATUM(0));
    return numbers_datum(sqids.decode(id, buffer_for_numbers(id)));
}

}  // namespace idgen
