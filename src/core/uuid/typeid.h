// TypeID 0.3.0: a prefix, an underscore, and a UUID in base 32. Only one spelling is valid.
#pragma once

#include "core/uuid/base32.h"

namespace idgen {

inline constexpr std::size_t kMaxTypeIdPrefix = 63;

using TypeIdBuffer = std::array<char, kMaxTypeIdPrefix + 1 + kBase32Length>;

struct TypeId {
    enum class Status { kOk, kBadPrefix, kBadSuffix };

    Status status;
    std::string_view prefix{};
    Id128 uuid{};
};

// The empty prefix is one.
bool is_typeid_prefix(std::string_view prefix);

// The prefix is valid. Returns a part of `buffer`.
std::string_view format_typeid(std::string_view prefix, Id128 uuid, TypeIdBuffer& buffer);

TypeId parse_typeid(std::string_view text);

}  // namespace idgen
