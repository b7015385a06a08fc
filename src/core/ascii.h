// Space, letter case and numbers in ASCII, whatever the locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/pure.h"

namespace idgen {

inline std::string_view trim(std::string_view text) {
    constexpr std::string_view kSpace = " \t\n\r\f\v";
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
    return {text.data(), text.find_last_not_of(kSpace) + 1};
}

constexpr char to_lower(char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

// `lower` is in lower case.
inline bool equals_in_any_case(std::string_view text, std::string_view lower) {
    return std::equal(text.begin(), text.end(), lower.begin(), lower.end(),
                      [](char a, char b) { return to_lower(a) == b; });
}

// The whole of the text, as a number from `least` to `most`.
inline std::optional<std::int64_t> parse_integer(std::string_view text,
                                                 std::int64_t least = INT64_MIN,
                                                 std::int64_t most = INT64_MAX) {
    std::int64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end || value < least || value > most) {
        return std::nullopt;
    }
    return value;
}

}  // namespace idgen
