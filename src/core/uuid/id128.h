// The 128 bits that a UUID and a ULID both are.
#pragma once

#include <bit>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "core/pure.h"

namespace idgen {

// Compares as its stored form does: sixteen unsigned bytes, the most significant first.
struct Id128 {
    static constexpr std::size_t kBytes = 16;

    std::uint64_t high;
    std::uint64_t low;

    friend constexpr std::strong_ordering operator<=>(const Id128&, const Id128&) = default;
};

inline constexpr Id128 kNoBits{0, 0};
inline constexpr Id128 kAllBits{UINT64_MAX, UINT64_MAX};

// Converts to big-endian, or back.
constexpr std::uint64_t big_endian(std::uint64_t word) {
    return std::endian::native == std::endian::big ? word : __builtin_bswap64(word);
}

inline Id128 load_id(std::span<const unsigned char, Id128::kBytes> bytes) {
    Id128 stored{};
    std::memcpy(&stored, bytes.data(), bytes.size());
    return {big_endian(stored.high), big_endian(stored.low)};
}

inline void store_id(Id128 id, std::span<unsigned char, Id128::kBytes> bytes) {
    const Id128 stored{big_endian(id.high), big_endian(id.low)};
    std::memcpy(bytes.data(), &stored, bytes.size());
}

}  // namespace idgen
