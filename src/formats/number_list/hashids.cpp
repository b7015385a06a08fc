// Hashids: the functions of pg_idgen_formats, and those of pg_hashids. All take the same arguments
// after the first: salt, least length and alphabet. pg_hashids' may stop after any of them.
#include "core/number_list/hashids.h"

#include "formats/number_list/arguments.h"

namespace idgen {
namespace {

constexpr std::size_t kMaxMinLength = 10'000;

enum class Dialect { kJavaScript, kPgHashids };

NullableDatum optional_argument(FunctionCallInfo fcinfo, int index) {
    return index < PG_NARGS() ? fcinfo->args[index] : NullableDatum{0, true};
}

Hashids prepare(std::string_view salt, std::string_view alphabet, Dialect dialect) {
    const Letters letters = letters_of(alphabet, Hashids::kMinLetters);
    std::array<std::int32_t, Hashids::kUsedSalt> values{};
    std::size_t count = 0;
    if (dialect == Dialect::kPgHashids) {
        // pg_hashids reads each byte as a char, which is signed on some processors.
        count = std::min(salt.size(), values.size());
        std::copy_n(salt.begin(), count, values.begin());
    } else {
        salt = in_utf8(salt);
        // A UTF-8 database can hold half a character, which we would read past its end.
        pg_verify_mbstr(PG_UTF8, salt.data(), static_cast<int>(salt.size()), false);
        for (; !salt.empty() && count < values.size(); ++count) {
            const auto* bytes = reinterpret_cast<const unsigned char*>(salt.data());
            values[count] = static_cast<std::int32_t>(utf8_to_unicode(bytes));
            salt.remove_prefix(pg_utf_mblen(bytes));
        }
    }
    return {letters, {values.data(), count}};
}

// What a call site keeps between rows.
class HashidsSite {
  public:
    explicit HashidsSite(MemoryContext context) : salt_(context), alphabet_(context) {}

    const Hashids& get(std::string_view salt, std::string_view alphabet, Dialect dialect) {
        if (!salt_.equals(salt) || !alphabet_.equals(alphabet)) {
            // Until both are remembered, an error must leave no match.
            alphabet_.forget();
            hashids_ = prepare(salt, alphabet, dialect);
            salt_.remember(salt);
            alphabet_.remember(alphabet);
        }
        return *hashids_;
    }

  private:
    LastArgument salt_;
    LastArgument alphabet_;
    std::optional<Hashids> hashids_;
};

struct Codec {
    const Hashids& hashids;
    std::size_t min_length;

    [[nodiscard]] Datum encode(Numbers numbers) const {
        return text_datum(hashids.encode(numbers, min_length, buffer_for_id(numbers, min_length)));
    }

    [[nodiscard]] Numbers read(std::string_view id) const {
        return hashids.read(id, min_length, buffer_for_numbers(id));
    }
};

Codec codec_for(FunctionCallInfo fcinfo, Dialect dialect) {
    std::int64_t min_length = 0;
    if (PG_NARGS() > 2) {
        min_length = dialect == Dialect::kPgHashids ? PG_GETARG_INT32(2) : PG_GETARG_INT64(2);
    }
    return {call_site<HashidsSite>(fcinfo).get(
                bytes_or(optional_argument(fcinfo, 1), ""),
                bytes_or(optional_argument(fcinfo, 3), Hashids::kDefaultAlphabet), dialect),
            size_between("min_length", min_length, 0, kMaxMinLength)};
}

// A NULL salt is more likely a missing setting than a wish for none.
bool lacks_argument(FunctionCallInfo fcinfo) {
    return PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2);
}

// pg_hashids does not check that it would have written the ID, so another salt gives other numbers.
Numbers read_as_pg_hashids(FunctionCallInfo fcinfo) {
    const std::string_view id = id_text_of(PG_GETARG_DATUM(0));
    const Numbers numbers = codec_for(fcinfo, Dialect::kPgHashids).read(id);
    if (numbers.empty()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid hash: \"%s\"", printable(id)),
                errdetail("It was not made with this salt, least length and alphabet."));
    }
    return numbers;
}

}  // namespace

IDGEN_FUNCTION(idgen_hashids_encode) {
    if (lacks_argument(fcinfo)) {
        PG_RETURN_NULL();
    }
    const Numbers numbers = nonnegative_numbers_of(PG_GETARG_DATUM(0));
    return codec_for(fcinfo, Dialect::kJavaScript).encode(numbers);
}

IDGEN_FUNCTION(idgen_hashids_decode) {
    if (lacks_argument(fcinfo)) {
        PG_RETURN_NULL();
    }
    const Codec codec = codec_for(fcinfo, Dialect::kJavaScript);
    const std::string_view id = id_text_of(PG_GETARG_DATUM(0));
    const Numbers numbers = codec.read(id);
    char* buffer = buffer_for_id(numbers, codec.min_length);
    const bool is_valid =
        std::ranges::all_of(numbers, [](std::uint64_t number) { return number <= INT64_MAX; }) &&
        codec.hashids.encode(numbers, codec.min_length, buffer) == id;
    return numbers_datum(is_valid ? numbers : Numbers());
}

IDGEN_FUNCTION(idgen_compat_id_encode) {
    const auto number = static_cast<std::uint64_t>(PG_GETARG_INT64(0));
    return codec_for(fcinfo, Dialect::kPgHashids).encode({&number, 1});
}

IDGEN_FUNCTION(idgen_compat_id_encode_array) {
    return codec_for(fcinfo, Dialect::kPgHashids).encode(numbers_of(PG_GETARG_DATUM(0)));
}

IDGEN_FUNCTION(idgen_compat_id_decode) {
    return numbers_datum(read_as_pg_hashids(fcinfo));
}

IDGEN_FUNCTION(idgen_compat_id_decode_once) {
    return UInt64GetDatum(read_as_pg_hashids(fcinfo).front());
}

IDGEN_FUNCTION(idgen_compat_hash_decode) {
    return DirectFunctionCall1(int84, UInt64GetDatum(read_as_pg_hashids(fcinfo).front()));
}

}  // namespace idgen
