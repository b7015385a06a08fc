#include "core/text_id/ksuid.h"

#include "core/digits.h"

namespace idgen {
namespace {

// 32 bits in each, the most significant first. The spare bits hold a carry or a remainder.
using Limbs = std::array<std::uint64_t, 5>;

// The highest power of 62 that a limb holds.
constexpr int kGroupDigits = 5;
constexpr std::uint64_t kGroup = 62ULL * 62 * 62 * 62 * 62;

}  // namespace

std::array<char, Ksuid::kLength> format_ksuid(Ksuid id) {
    Limbs limbs = {id.seconds, id.payload.high >> 32U, id.payload.high & UINT32_MAX,
                   id.payload.low >> 32U, id.payload.low & UINT32_MAX};
    std::array<char, Ksuid::kLength> text;
    for (std::size_t left = text.size(); left > 0;) {
        std::uint64_t group = 0;
        for (std::uint64_t& limb : limbs) {
            const std::uint64_t dividend = group << 32U | limb;
            limb = dividend / kGroup;
            group = dividend % kGroup;
        }
        for (int digit = 0; digit < kGroupDigits && left > 0; ++digit, group /= 62) {
            text[--left] = kBase62Digits.alphabet()[group % 62];
        }
    }
    return text;
}

std::optional<Ksuid> parse_ksuid(std::string_view text) {
    if (!kBase62Digits.spells(text, Ksuid::kLength)) {
        return std::nullopt;
    }
    Limbs limbs{};
    for (const char c : text) {
        std::uint64_t carry = kBase62Digits[c];
        for (std::size_t index = limbs.size(); index-- > 0; carry >>= 32U) {
            carry += limbs[index] * 62;
            limbs[index] = carry & UINT32_MAX;
        }
        if (carry != 0) {
            return std::nullopt;
        }
    }
    return Ksuid{static_cast<std::uint32_t>(limbs[0]),
                 {limbs[1] << 32U | limbs[2], limbs[3] << 32U | limbs[4]}};
}

}  // namespace idgen
