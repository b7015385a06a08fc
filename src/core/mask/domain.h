// The set that FF1 permutes: all strings of `length` digits in one radix.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/pure.h"

namespace idgen::mask {

using Wide = unsigned __int128;
using Digit = std::uint16_t;

// The limits of NIST SP 800-38G, revision 1.
inline constexpr std::uint32_t kMinRadix = 2;
inline constexpr std::uint32_t kMaxRadix = 65536;
inline constexpr std::uint32_t kMinDomainSize = 1'000'000;

// Up to this size of a half, each round of FF1 is a single AES block.
inline constexpr int kMaxHalfBits = 96;
inline constexpr int kMaxLength = 2 * kMaxHalfBits;

// A string of digits as FF1 handles it: the values of its first length / 2 digits, and of the rest.
struct Halves {
    Wide high;
    Wide low;

    bool operator==(const Halves&) const = default;
};

class Domain {
  public:
    // Empty unless the radix is allowed, and the length is from min_length() to max_length().
    static std::optional<Domain> of(std::uint32_t radix, std::int64_t length);

    // Both need a radix from kMinRadix to kMaxRadix.
    static int min_length(std::uint32_t radix);
    static int max_length(std::uint32_t radix);

    [[nodiscard]] std::uint32_t radix() const { return radix_; }
    [[nodiscard]] int length() const { return length_; }
    // How many values each half has.
    [[nodiscard]] const Halves& sizes() const { return sizes_; }
    [[nodiscard]] std::int64_t max_id() const { return max_id_; }

    // Empty if the ID is negative or above max_id().
    [[nodiscard]] std::optional<Halves> from_id(std::int64_t id) const;
    // Empty if the value is beyond a signed 64-bit integer.
    [[nodiscard]] std::optional<std::int64_t> to_id(Halves value) const;

    // `digits` has length() elements, high digit first.
    [[nodiscard]] Halves from_digits(std::span<const Digit> digits) const;
    void to_digits(Halves value, std::span<Digit> digits) const;

  private:
    Domain() = default;

    Halves sizes_{};
    std::int64_t max_id_ = 0;
    std::uint32_t radix_ = 0;
    int length_ = 0;
};

}  // namespace idgen::mask
