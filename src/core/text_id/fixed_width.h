// A 64-bit number as a fixed count of digits.
#pragma once

#include <span>

#include "core/digits.h"

namespace idgen {

inline void write_digits(std::uint64_t value, const DigitTable& digits, std::span<char> text) {
    const std::string_view alphabet = digits.alphabet();
    for (std::size_t index = text.size(); index-- > 0; value /= alphabet.size()) {
        text[index] = alphabet[value % alphabet.size()];
    }
}

// Every character is a digit. Bits beyond 64 are lost.
inline std::uint64_t read_digits(std::string_view text, const DigitTable& digits) {
    std::uint64_t value = 0;
    for (const char c : text) {
        value = value * digits.alphabet().size() + digits[c];
    }
    return value;
}

}  // namespace idgen
