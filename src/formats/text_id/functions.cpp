// The NanoID, KSUID, ObjectId and TSID functions of pg_idgen_formats.
#include "core/text_id/ksuid.h"
#include "core/text_id/nanoid.h"
#include "core/text_id/object_id.h"
#include "core/text_id/tsid.h"
#include "formats/alphabet_argument.h"
#include "formats/time_range.h"
#include "server/random.h"

namespace idgen {
namespace {

constexpr const char* kKsuid = "a KSUID";

template <std::size_t Length>
Datum text_of(const std::array<char, Length>& characters) {
    return text_datum({characters.data(), Length});
}

// Space around an ID is ignored. `rule` says what a valid one looks like.
template <typename Parse>
auto parsed(Datum datum, Parse parse, const char* format, const char* rule) {
    const std::string_view text = bytes_of(datum);
    const auto value = parse(trim(text));
    if (!value.has_value()) {
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("invalid %s: \"%s\"", format, printable(text)), errdetail("%s", rule));
    }
    return *value;
}

Datum ksuid_bound(TimestampTz at, Id128 payload) {
    return text_of(format_ksuid(Ksuid::at(instant_within(Ksuid::kRange, at, kKsuid), payload)));
}

}  // namespace

IDGEN_FUNCTION(idgen_nanoid) {
    constexpr std::size_t kMaxSize = 1024;
    constexpr std::string_view kUrlSafe =
        "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
    if (PG_ARGISNULL(0)) {
        PG_RETURN_NULL();
    }
    const std::size_t size = size_between("size", PG_GETARG_INT64(0), 1, kMaxSize);
    const auto& alphabet = call_site<AlphabetArgument>(fcinfo).get(fcinfo->args[1], kUrlSafe);
    std::array<mask::Digit, kMaxSize> storage;
    std::array<char, kMaxSize * mask::kMaxCharacterBytes> id;
    const std::span digits(storage.data(), size);
    draw_digits(alphabet.radix(), digits, random_u64);
    return text_datum(alphabet.write(digits, id));
}

IDGEN_FUNCTION(idgen_ksuid) {
    const Micros now = now_within(Ksuid::kRange, kKsuid);
    return text_of(format_ksuid(Ksuid::at(now, {random_u64(), random_u64()})));
}

IDGEN_FUNCTION(idgen_ksuid_min) {
    return ksuid_bound(PG_GETARG_TIMESTAMPTZ(0), kNoBits);
}

IDGEN_FUNCTION(idgen_ksuid_max) {
    return ksuid_bound(PG_GETARG_TIMESTAMPTZ(0), kAllBits);
}

IDGEN_FUNCTION(idgen_ksuid_timestamp) {
    const Ksuid id = parsed(PG_GETARG_DATUM(0), parse_ksuid, "KSUID",
                            "A KSUID has 27 of the characters 0-9, A-Z and a-z, and is at most "
                            "aWgEPTl1tmebfsQzFP4bxwgy80V.");
    PG_RETURN_TIMESTAMPTZ(to_timestamp(id.instant()));
}

IDGEN_FUNCTION(idgen_object_id) {
    // The postmaster runs no SQL, so no process inherits a counter that is in use.
    static ObjectIdCounter counter;
    const Micros now = now_within(kObjectIdRange, "an ObjectId");
    return text_of(format_object_id(now, counter.next(random_u64)));
}

IDGEN_FUNCTION(idgen_object_id_timestamp) {
    const Micros instant = parsed(PG_GETARG_DATUM(0), object_id_instant, "ObjectId",
                                  "An ObjectId has 24 hexadecimal digits.");
    PG_RETURN_TIMESTAMPTZ(to_timestamp(instant));
}

IDGEN_FUNCTION(idgen_tsid_encode) {
    return text_of(format_tsid(static_cast<std::uint64_t>(PG_GETARG_INT64(0))));
}

IDGEN_FUNCTION(idgen_tsid_decode) {
    const std::uint64_t id =
        parsed(PG_GETARG_DATUM(0), parse_tsid, "TSID",
               "A TSID has 13 of the characters 0-9 and A-Z except U, and begins with 0 to F.");
    PG_RETURN_INT64(static_cast<std::int64_t>(id));
}

}  // namespace idgen
