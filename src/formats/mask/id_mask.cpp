// id_mask() and id_unmask().
#include "formats/arguments.h"
#include "formats/mask/keyring.h"
#include "server/datum.h"

namespace idgen {
namespace {

constexpr std::uint32_t kBinary = 2;
constexpr int kMaxBits = 63;

Datum permute(FunctionCallInfo fcinfo, mask::Halves (*direction)(const mask::Ff1&, mask::Halves)) {
    const std::int64_t id = PG_GETARG_INT64(0);
    OpenKey& key = call_site<Keyring>(fcinfo).open(bytes_of(PG_GETARG_DATUM(1)));
    const std::int64_t bits = PG_GETARG_INT64(2);

    const mask::Ff1* ff1 = bits <= kMaxBits ? permutation(key, kBinary, bits) : nullptr;
    if (ff1 == nullptr) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("bits must be between %d and %d, not %lld",
                       mask::Domain::min_length(kBinary), kMaxBits, static_cast<long long>(bits)),
                bits <= kMaxBits ? errdetail("FF1 needs at least a million possible values.") : 0);
    }
    const mask::Domain& domain = ff1->domain();
    const std::optional<mask::Halves> value = domain.from_id(id);
    if (!value.has_value()) {
        refuse_negative_id(id);
        ereport(
            ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
            errmsg("ID %lld is too large for %d bits", static_cast<long long>(id), domain.length()),
            errdetail("The largest is %lld.", static_cast<long long>(domain.max_id())));
    }
    const mask::Halves result = direction(*ff1, *value);
    PG_RETURN_INT64(static_cast<std::int64_t>(result.high * domain.sizes().low + result.low));
}

}  // namespace

IDGEN_FUNCTION(id_mask) {
    return permute(fcinfo, encrypt);
}

IDGEN_FUNCTION(id_unmask) {
    return permute(fcinfo, decrypt);
}

}  // namespace idgen
