// The digits of a NanoID: random, and all equally likely.
#pragma once

#include <bit>
#include <span>

#include "core/mask/domain.h"

namespace idgen {

// `random()` returns 64 random bits, and `radix` is at least 2.
template <typename Random>
void draw_digits(std::uint32_t radix, std::span<mask::Digit> digits, Random random) {
    const auto bits = static_cast<int>(std::bit_width(radix - 1));
    for (std::size_t count = 0; count < digits.size();) {
        std::uint64_t word = random();
        for (int left = 64; left >= bits && count < digits.size(); left -= bits, word >>= bits) {
            // A value that is no digit is overwritten. A remainder would favour the low digits.
            const std::uint64_t value = word & ((1U << bits) - 1);
            digits[count] = static_cast<mask::Digit>(value);
            count += value < radix ? 1 : 0;
        }
    }
}

}  // namespace idgen
