#include "core/mask/aes.h"

namespace idgen::mask {

bool Aes::set_secret(std::span<const std::uint8_t> secret) {
    release();
    if (!is_secret_size(secret.size())) {
        return false;
    }
    const EVP_CIPHER* cipher = secret.size() == 16   ? EVP_aes_128_ecb()
                               : secret.size() == 24 ? EVP_aes_192_ecb()
                                                     : EVP_aes_256_ecb();
    context_ = EVP_CIPHER_CTX_new();
    if (context_ == nullptr ||
        EVP_EncryptInit_ex(context_, cipher, nullptr, secret.data(), nullptr) != 1) {
        release();
        return false;
    }
    return true;
}

void Aes::release() {
    EVP_CIPHER_CTX_free(context_);
    context_ = nullptr;
}

}  // namespace idgen::mask
