// A ULID as text: 26 digits of Crockford's base 32, which sort as the bytes do.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "core/uuid/id128.h"

namespace idgen {

inline constexpr std::size_t kUlidLength = 26;

void format_ulid(Id128 ulid, std::span<char, kUlidLength> text);

struct ParsedUlid {
    enum class Status {
        kOk,
        kBadCharacter,  // at `offset`; all before it are ASCII
        kBadLength,     // all are digits, but there are not 26
        kTooLarge,      // more than 128 bits
        kBadUuid,       // begins as a UUID does, but is none
    };

    Status status;
    Id128 value;
    std::string_view trimmed;  // the input without the space around it
    std::size_t offset;        // within `trimmed`
};

// Reads a ULID in any case, with I and L for 1 and O for 0, or a UUID in any form that PostgreSQL
// reads or as a URN. Space around either is ignored.
//
// Crockford also allows hyphens anywhere. They are refused, because a UUID that had lost its last
// six digits would then be read as an unrelated ULID.
ParsedUlid parse_ulid(std::string_view text);

}  // namespace idgen
