// FF1, the format-preserving cipher of NIST SP 800-38G: a Feistel network of ten rounds whose round
// function is AES-CBC-MAC. Single letters in comments are the standard's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/mask/aes.h"
#include "core/mask/domain.h"

namespace idgen::mask {

// The permutation that one secret and one tweak make of one domain. An empty result always means
// that OpenSSL failed.
class Ff1 {
  public:
    // `aes` must outlive the result, and keep its secret meanwhile.
    static std::optional<Ff1> prepare(const Aes& aes, const Domain& domain,
                                      std::span<const std::uint8_t> tweak = {});

    [[nodiscard]] const Domain& domain() const { return domain_; }

    [[nodiscard]] std::optional<Halves> encrypt(Halves value) const;
    [[nodiscard]] std::optional<Halves> decrypt(Halves value) const;

  private:
    enum class Direction { kEncrypt, kDecrypt };

    Ff1(const Aes& aes, const Domain& domain) : domain_(domain), aes_(&aes) {}

    template <Direction kDirection, typename Word>
    [[nodiscard]] std::optional<Halves> run_rounds(Halves value) const;

    Domain domain_;
    // Only the end of the MAC's last block differs between rounds and values. This is the state of
    // the MAC before that block, combined with the block's fixed beginning.
    Wide fixed_input_ = 0;
    const Aes* aes_;
    int half_bytes_ = 0;  // b
};

}  // namespace idgen::mask
