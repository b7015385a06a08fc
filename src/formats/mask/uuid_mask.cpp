// uuid_mask() and uuid_unmask().
#include "core/mask/uuid_bits.h"
#include "formats/arguments.h"
#include "formats/id_datum.h"
#include "formats/mask/keyring.h"

namespace idgen {
namespace {

constexpr std::uint32_t kBinary = 2;
constexpr unsigned kPlainVersion = 7;
constexpr unsigned kMaskedVersion = 4;

const mask::Ff1& permutation_of_uuids(FunctionCallInfo fcinfo) {
    static_assert(mask::kUuidBits <= mask::kMaxLength);
    OpenKey& key = call_site<Keyring>(fcinfo).open(bytes_of(PG_GETARG_DATUM(1)));
    return *permutation(key, kBinary, mask::kUuidBits);
}

}  // namespace

IDGEN_FUNCTION(uuid_mask) {
    const mask::Ff1& ff1 = permutation_of_uuids(fcinfo);
    const Id128 plain = require_version(PG_GETARG_DATUM(0), kPlainVersion);
    return id_datum(mask::uuid_of(encrypt(ff1, mask::halves_of(plain)), kMaskedVersion));
}

IDGEN_FUNCTION(uuid_unmask) {
    const mask::Ff1& ff1 = permutation_of_uuids(fcinfo);
    const Id128 masked = require_version(PG_GETARG_DATUM(0), kMaskedVersion);
    return id_datum(mask::uuid_of(decrypt(ff1, mask::halves_of(masked)), kPlainVersion));
}

}  // namespace idgen
