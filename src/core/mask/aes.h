// One AES block at a time, by OpenSSL.
#pragma once

#include <openssl/evp.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/pure.h"

namespace idgen::mask {

using Block = std::array<std::uint8_t, 16>;

inline constexpr std::size_t kMaxSecretBytes = 32;

constexpr bool is_secret_size(std::size_t bytes) {
    return bytes == 16 || bytes == 24 || bytes == kMaxSecretBytes;
}

// A handle to memory of OpenSSL's. It has no destructor, because the server's errors would jump
// over one: its holder calls release().
class Aes {
  public:
    // False if the size is not one of AES's or OpenSSL fails; the handle then holds no secret.
    [[nodiscard]] bool set_secret(std::span<const std::uint8_t> secret);

    // Wipes and frees the key schedule.
    void release();

    [[nodiscard]] bool encrypt(Block& block) const {
        constexpr int kSize = sizeof(Block);
        int written = 0;
        return EVP_EncryptUpdate(context_, block.data(), &written, block.data(), kSize) == 1 &&
               written == kSize;
    }

  private:
    EVP_CIPHER_CTX* context_ = nullptr;
};

}  // namespace idgen::mask
