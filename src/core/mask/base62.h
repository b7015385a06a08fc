// Plain base 62, with no key.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/digits.h"

namespace idgen::mask {

inline constexpr std::string_view kBase62 = kBase62Digits.alphabet();

// Room for any 64-bit value.
using Base62Buffer = std::array<char, 11>;

// The value without leading zeros, as a part of `buffer`.
std::string_view base62_encode(std::uint64_t value, Base62Buffer& buffer);

struct Base62Result {
    enum class Status { kOk, kEmpty, kForeignCharacter, kTooLarge };

    Status status;
    std::int64_t id = 0;
    std::size_t offset = 0;  // of the foreign character
};

Base62Result base62_decode(std::string_view code);

}  // namespace idgen::mask
