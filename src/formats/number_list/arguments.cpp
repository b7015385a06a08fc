#include "formats/number_list/arguments.h"

#include "core/ascii.h"

namespace idgen {
namespace {

constexpr std::size_t kMaxNumbers = 1000;
constexpr std::size_t kMaxIdBytes = room_for_id(kMaxNumbers, 0);
constexpr std::size_t kMaxAlphabetBytes = 1024;

void refuse_more(const char* name, std::size_t count, std::size_t most, const char* unit) {
    if (count > most) {
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("%s must have at most %zu %s, not %zu", name, most, unit, count));
    }
}

}  // namespace

std::size_t checked_length(ArrayType* array, const char* name, std::size_t most) {
    if (ARR_NDIM(array) > 1) {
        ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
                errmsg("%s must be a one-dimensional array", name));
    }
    const std::size_t length = ARR_NDIM(array) == 0 ? 0 : ARR_DIMS(array)[0];
    refuse_more(name, length, most, "elements");
    if (array_contains_nulls(array)) {
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("%s must not contain nulls", name));
    }
    return length;
}

Numbers numbers_of(Datum datum) {
    ArrayType* array = DatumGetArrayTypeP(datum);
    return {reinterpret_cast<const std::uint64_t*>(ARR_DATA_PTR(array)),
            checked_length(array, "numbers", kMaxNumbers)};
}

Numbers nonnegative_numbers_of(Datum datum) {
    const Numbers numbers = numbers_of(datum);
    for (const std::uint64_t number : numbers) {
        refuse_negative_id(static_cast<std::int64_t>(number));
    }
    return numbers;
}

Datum numbers_datum(Numbers numbers) {
    auto* elements = static_cast<Datum*>(palloc(numbers.size() * sizeof(Datum)));
    std::transform(numbers.begin(), numbers.end(), elements,
                   [](std::uint64_t number) { return UInt64GetDatum(number); });
    return PointerGetDatum(construct_array(elements, static_cast<int>(numbers.size()), INT8OID,
                                           sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
}

std::string_view id_text_of(Datum datum) {
    const std::string_view id = trim(bytes_of(datum));
    refuse_more("id", id.size(), kMaxIdBytes, "bytes");
    return id;
}

Letters letters_of(std::string_view alphabet, std::size_t least) {
    refuse_more("alphabet", alphabet.size(), kMaxAlphabetBytes, "bytes");
    if (!std::all_of(alphabet.begin(), alphabet.end(), Letters::allows)) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("alphabet must have only ASCII letters, digits and punctuation"));
    }
    const Letters letters(alphabet);
    if (letters.size() < least) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("alphabet must have at least %zu different characters, not %zu", least,
                       letters.size()));
    }
    return letters;
}

}  // namespace idgen
