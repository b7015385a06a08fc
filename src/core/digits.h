// The digits of bases 16, 32 and 62.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "core/ascii.h"

namespace idgen {

inline constexpr std::uint8_t kNoDigit = 0xFF;

// An alphabet of ASCII, in both directions. Unlike <cctype>, a table does not depend on the locale.
class DigitTable {
  public:
    enum class Case { kExact, kAny };

    // `aliases` is pairs of a letter and the digit that it stands for.
    constexpr DigitTable(std::string_view alphabet, Case letter_case, std::string_view aliases = "")
        : alphabet_(alphabet) {
        values_.fill(kNoDigit);
        for (std::size_t value = 0; value < alphabet.size(); ++value) {
            values_[alphabet[value]] = static_cast<std::uint8_t>(value);
        }
        for (std::size_t pair = 0; pair < aliases.size(); pair += 2) {
            values_[aliases[pair]] = (*this)[aliases[pair + 1]];
        }
        for (char c = 'A'; letter_case == Case::kAny && c <= 'Z'; ++c) {
            values_[c] = values_[to_lower(c)] = std::min(values_[c], values_[to_lower(c)]);
        }
    }

    [[nodiscard]] constexpr std::string_view alphabet() const { return alphabet_; }

    // The value of a character, or kNoDigit.
    constexpr std::uint8_t operator[](char c) const {
        return values_[static_cast<unsigned char>(c)];
    }

    [[nodiscard]] std::size_t count_leading(std::string_view text) const {
        return std::ranges::find(text, kNoDigit, [this](char c) { return (*this)[c]; }) -
               text.begin();
    }

    [[nodiscard]] bool spells(std::string_view text, std::size_t length) const {
        return text.size() == length && count_leading(text) == length;
    }

  private:
    std::string_view alphabet_;
    std::array<std::uint8_t, 256> values_{};
};

inline constexpr DigitTable kHexDigits("0123456789abcdef", DigitTable::Case::kAny);
inline constexpr DigitTable kCrockfordDigits("0123456789ABCDEFGHJKMNPQRSTVWXYZ",
                                             DigitTable::Case::kAny, "I1L1O0");
inline constexpr DigitTable kBase62Digits(
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", DigitTable::Case::kExact);

}  // namespace idgen
