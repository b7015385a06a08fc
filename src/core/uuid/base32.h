// 128 bits as 26 digits of base 32, as a ULID and a TypeID both have them.
#pragma once

#include <optional>
#include <span>

#include "core/digits.h"
#include "core/uuid/id128.h"

namespace idgen {

inline constexpr std::size_t kBase32Length = 26;

constexpr Id128 append_digit(Id128 id, unsigned bits, std::uint64_t digit) {
    return {id.high << bits | id.low >> (64 - bits), id.low << bits | digit};
}

// The low half of `id` shifted right.
constexpr std::uint64_t bits_from(Id128 id, std::size_t shift) {
    return shift >= 64 ? id.high >> (shift - 64) : id.high << 1U << (63 - shift) | id.low >> shift;
}

inline void write_base32(Id128 id, const DigitTable& digits, std::span<char, kBase32Length> text) {
    const std::string_view alphabet = digits.alphabet();
    // Unrolled, every shift is a constant and no digit waits for the one before.
#pragma GCC unroll 26
    for (std::size_t index = 0; index < kBase32Length; ++index) {
        text[index] = alphabet[bits_from(id, 5 * (kBase32Length - 1 - index)) & 31U];
    }
}

inline std::optional<Id128> read_base32(std::string_view text, const DigitTable& digits) {
    // 26 digits are 130 bits, so the first has room for only three.
    if (text.size() != kBase32Length || digits[text[0]] > 7) {
        return std::nullopt;
    }
    Id128 id{};
    unsigned seen = 0;
    for (const char c : text) {
        seen |= digits[c];
        id = append_digit(id, 5, digits[c]);
    }
    return seen == kNoDigit ? std::nullopt : std::optional(id);
}

}  // namespace idgen
