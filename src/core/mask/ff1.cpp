#include "core/mask/ff1.h"

#include <bit>
#include <cstring>

namespace idgen::mask {
namespace {

constexpr int kRounds = 10;
constexpr std::size_t kBlockBytes = sizeof(Block);

// With halves of up to this many bytes, a round takes 64 bits of its MAC and needs no more.
constexpr int kNarrowHalfBytes = 4;

std::uint64_t big_endian(std::uint64_t word) {
    return std::endian::native == std::endian::big ? word : __builtin_bswap64(word);
}

Wide number_of(const Block& block) {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), block.data(), kBlockBytes);
    return Wide{big_endian(words[0])} << 64 | big_endian(words[1]);
}

Block block_of(Wide number) {
    return std::bit_cast<Block>(std::array{big_endian(static_cast<std::uint64_t>(number >> 64)),
                                           big_endian(static_cast<std::uint64_t>(number))});
}

// P, the first block of every MAC.
Block header(const Domain& domain, std::size_t tweak_bytes) {
    Wide fields = 0x010201;
    fields = fields << 24 | domain.radix();
    fields = fields << 8 | kRounds;
    fields = fields << 8 | static_cast<std::uint8_t>(domain.length() / 2);
    fields = fields << 32 | static_cast<std::uint32_t>(domain.length());
    fields = fields << 32 | static_cast<std::uint32_t>(tweak_bytes);
    return block_of(fields);
}

template <typename Word>
Word reduce(Word value, Word modulus) {
    return (modulus & (modulus - 1)) == 0 ? value & (modulus - 1) : value % modulus;
}

}  // namespace

std::optional<Ff1> Ff1::prepare(const Aes& aes, const Domain& domain,
                                std::span<const std::uint8_t> tweak) {
    Ff1 ff1(aes, domain);
    for (Wide rest = domain.sizes().low - 1; rest != 0; rest >>= 8) {
        ++ff1.half_bytes_;
    }

    // Q is the tweak, zeros, the round's number and a half, and ends where a block does.
    const std::size_t unpadded = tweak.size() + 1 + static_cast<std::size_t>(ff1.half_bytes_);
    Block state = header(domain, tweak.size());
    for (std::size_t start = 0; start < unpadded; start += kBlockBytes) {
        if (!aes.encrypt(state)) {
            return std::nullopt;
        }
        for (std::size_t i = 0; i < kBlockBytes && start + i < tweak.size(); ++i) {
            state[i] ^= tweak[start + i];
        }
    }
    ff1.fixed_input_ = number_of(state);
    return ff1;
}

template <Ff1::Direction kDirection, typename Word>
std::optional<Halves> Ff1::run_rounds(Halves value) const {
    constexpr bool kEncrypting = kDirection == Direction::kEncrypt;
    const int half_bits = 8 * half_bytes_;
    const int mac_bytes = 4 * ((half_bytes_ + 3) / 4) + 4;  // d
    const int unused_bits = sizeof(Word) == sizeof(Wide) ? 128 - 8 * mac_bytes : 64;
    const std::array sizes = {static_cast<Word>(domain_.sizes().high),
                              static_cast<Word>(domain_.sizes().low)};

    // Even rounds change the high half and odd rounds the low one, each by the MAC of the other.
    auto changed = static_cast<Word>(kEncrypting ? value.high : value.low);
    auto other = static_cast<Word>(kEncrypting ? value.low : value.high);
    for (int step = 0; step < kRounds; ++step) {
        const auto round = static_cast<unsigned>(kEncrypting ? step : kRounds - 1 - step);
        Block mac = block_of(fixed_input_ ^ (Word{round} << half_bits | other));
        if (!aes_->encrypt(mac)) {
            return std::nullopt;
        }
        const Word size = sizes[round % 2];
        const Word shift = reduce(static_cast<Word>(number_of(mac) >> unused_bits), size);
        const Word sum = changed + (kEncrypting ? shift : size - shift);
        changed = other;
        other = sum >= size ? sum - size : sum;
    }
    return kEncrypting ? Halves{changed, other} : Halves{other, changed};
}

std::optional<Halves> Ff1::encrypt(Halves value) const {
    return half_bytes_ <= kNarrowHalfBytes ? run_rounds<Direction::kEncrypt, std::uint64_t>(value)
                                           : run_rounds<Direction::kEncrypt, Wide>(value);
}

std::optional<Halves> Ff1::decrypt(Halves value) const {
    return half_bytes_ <= kNarrowHalfBytes ? run_rounds<Direction::kDecrypt, std::uint64_t>(value)
                                           : run_rounds<Direction::kDecrypt, Wide>(value);
}

}  // namespace idgen::mask
