// The text of a TSID: 64 bits as 13 digits of Crockford's base 32.
#pragma once

#include <optional>

#include "core/text_id/fixed_width.h"

namespace idgen {

inline constexpr std::size_t kTsidLength = 13;

inline std::array<char, kTsidLength> format_tsid(std::uint64_t id) {
    std::array<char, kTsidLength> text;
    write_digits(id, kCrockfordDigits, text);
    return text;
}

inline std::optional<std::uint64_t> parse_tsid(std::string_view text) {
    // 13 digits are 65 bits, so the first has room for only four.
    if (!kCrockfordDigits.spells(text, kTsidLength) || kCrockfordDigits[text[0]] > 15) {
        return std::nullopt;
    }
    return read_digits(text, kCrockfordDigits);
}

}  // namespace idgen
