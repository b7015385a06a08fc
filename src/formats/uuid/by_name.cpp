// UUIDs that are the hash of a namespace and a name (RFC 9562, sections 5.3, 5.5 and B.2).
#include <openssl/err.h>
#include <openssl/evp.h>

#include "core/uuid/formats.h"
#include "formats/arguments.h"
#include "formats/id_datum.h"

namespace idgen {
namespace {

// The server's pg_cryptohash_create() looks the algorithm up for every hash, which costs several
// times as much as hashing a name. So a process keeps one context for each version.
struct NameHash {
    unsigned version;
    const EVP_MD* (*algorithm)();
    EVP_MD_CTX* context = nullptr;
    bool has_algorithm = false;

    Datum uuid(FunctionCallInfo fcinfo) {
        const std::string_view name = in_utf8(bytes_of(PG_GETARG_DATUM(1)));
        if (context == nullptr) {
            context = EVP_MD_CTX_new();
        }
        std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
        has_algorithm =
            context != nullptr &&
            EVP_DigestInit_ex(context, has_algorithm ? nullptr : algorithm(), nullptr) == 1 &&
            EVP_DigestUpdate(context, PG_GETARG_UUID_P(0)->data, UUID_LEN) == 1 &&
            EVP_DigestUpdate(context, name.data(), name.size()) == 1 &&
            EVP_DigestFinal_ex(context, hash.data(), nullptr) == 1;
        if (!has_algorithm) {
            const char* reason = ERR_reason_error_string(ERR_get_error());
            ERR_clear_error();
            ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
                    errmsg("could not compute the hash of a version %u UUID", version),
                    reason != nullptr ? errdetail("OpenSSL says: %s.", reason) : 0);
        }
        return id_datum(with_version(load_id(std::span(hash).first<Id128::kBytes>()), version));
    }
};

}  // namespace

IDGEN_FUNCTION(idgen_uuid_v3) {
    static NameHash hash{3, EVP_md5};
    return hash.uuid(fcinfo);
}

IDGEN_FUNCTION(idgen_uuid_v5) {
    static NameHash hash{5, EVP_sha1};
    return hash.uuid(fcinfo);
}

IDGEN_FUNCTION(idgen_uuid_v8) {
    static NameHash hash{8, EVP_sha256};
    return hash.uuid(fcinfo);
}

}  // namespace idgen
