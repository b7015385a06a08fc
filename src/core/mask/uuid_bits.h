// The 122 bits of a UUID that are neither its version nor its variant, as FF1 takes them.
#pragma once

#include "core/mask/domain.h"
#include "core/uuid/formats.h"

namespace idgen::mask {

inline constexpr int kUuidBits = 122;

// Sixty of them are in the high word, so the first half ends with one bit of the low word.
constexpr Halves halves_of(Id128 uuid) {
    const std::uint64_t sixty = uuid.high >> 16U << 12U | (uuid.high & 0xFFFU);
    return {sixty << 1U | (uuid.low >> 61U & 1U), uuid.low & UINT64_MAX >> 3U};
}

constexpr Id128 uuid_of(Halves bits, unsigned version) {
    const auto first = static_cast<std::uint64_t>(bits.high);
    const auto second = static_cast<std::uint64_t>(bits.low);
    const std::uint64_t sixty = first >> 1U;
    return with_version({sixty >> 12U << 16U | (sixty & 0xFFFU), (first & 1U) << 61U | second},
                        version);
}

}  // namespace idgen::mask
