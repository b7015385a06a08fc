#include "core/mask/domain.h"

#include <algorithm>
#include <limits>

namespace idgen::mask {
namespace {

constexpr Wide kMaxHalfSize = Wide{1} << kMaxHalfBits;
constexpr Wide kMaxId = std::numeric_limits<std::int64_t>::max();

// high * low_size + low, or something above kMaxId if that is.
Wide saturating_join(Wide high, Wide low_size, Wide low) {
    if (high != 0 && (high > kMaxId || low_size > kMaxId)) {
        return kMaxId + 1;
    }
    return high * low_size + low;
}

Wide value_of(std::span<const Digit> digits, std::uint32_t radix) {
    Wide value = 0;
    for (const Digit digit : digits) {
        value = value * radix + digit;
    }
    return value;
}

void spell(Wide value, std::uint32_t radix, std::span<Digit> digits) {
    auto digit = digits.rbegin();
    // Dividing 128 bits is a library call, so it is done only while it is needed.
    for (; value > std::numeric_limits<std::uint32_t>::max(); value /= radix) {
        *digit++ = static_cast<Digit>(value % radix);
    }
    for (auto rest = static_cast<std::uint32_t>(value); digit != digits.rend(); rest /= radix) {
        *digit++ = static_cast<Digit>(rest % radix);
    }
}

}  // namespace

std::optional<Domain> Domain::of(std::uint32_t radix, std::int64_t length) {
    if (radix < kMinRadix || radix > kMaxRadix || length < min_length(radix) ||
        length > kMaxLength) {
        return std::nullopt;
    }
    Wide high_size = 1;
    for (int i = 0; i < length / 2 && high_size <= kMaxHalfSize; ++i) {
        high_size *= radix;
    }
    if (high_size > kMaxHalfSize) {
        return std::nullopt;
    }
    const Wide low_size = length % 2 == 0 ? high_size : high_size * radix;
    if (low_size > kMaxHalfSize) {
        return std::nullopt;
    }
    Domain domain;
    domain.sizes_ = {high_size, low_size};
    domain.max_id_ = static_cast<std::int64_t>(
        std::min(saturating_join(high_size - 1, low_size, low_size - 1), kMaxId));
    domain.radix_ = radix;
    domain.length_ = static_cast<int>(length);
    return domain;
}

int Domain::min_length(std::uint32_t radix) {
    int length = 1;
    for (std::uint64_t size = radix; size < kMinDomainSize; size *= radix) {
        ++length;
    }
    return length;
}

int Domain::max_length(std::uint32_t radix) {
    int half = 0;
    for (Wide size = radix; size <= kMaxHalfSize; size *= radix) {
        ++half;
    }
    return 2 * half;
}

std::optional<Halves> Domain::from_id(std::int64_t id) const {
    if (id < 0 || id > max_id_) {
        return std::nullopt;
    }
    const auto value = static_cast<std::uint64_t>(id);
    if (value < sizes_.low) {
        return Halves{0, value};
    }
    const auto low_size = static_cast<std::uint64_t>(sizes_.low);
    return Halves{value / low_size, value % low_size};
}

std::optional<std::int64_t> Domain::to_id(Halves value) const {
    const Wide id = saturating_join(value.high, sizes_.low, value.low);
    if (id > kMaxId) {
        return std::nullopt;
    }
    return static_cast<std::int64_t>(id);
}

Halves Domain::from_digits(std::span<const Digit> digits) const {
    const std::size_t middle = digits.size() / 2;
    return {value_of(digits.first(middle), radix_), value_of(digits.subspan(middle), radix_)};
}

void Domain::to_digits(Halves value, std::span<Digit> digits) const {
    const std::size_t middle = digits.size() / 2;
    spell(value.high, radix_, digits.first(middle));
    spell(value.low, radix_, digits.subspan(middle));
}

}  // namespace idgen::mask
