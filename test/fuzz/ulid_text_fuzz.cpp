// Whatever the parser accepts must be the value that the text spells, and whatever it refuses must
// be described in a way that the server can safely put in a message.
#include <cctype>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "core/uuid/ulid_text.h"

namespace {

using idgen::kUlidLength;
using idgen::ParsedUlid;

void require(bool condition) {
    if (!condition) {
        std::abort();
    }
}

// In capitals, without aliases or a UUID's punctuation.
std::string canonical(std::string_view text) {
    std::string digits;
    // Only a URN has a colon.
    for (const char c : text.substr(text.rfind(':') + 1)) {
        const int capital = std::toupper(static_cast<unsigned char>(c));
        if (capital == 'I' || capital == 'L') {
            digits += '1';
        } else if (capital == 'O') {
            digits += '0';
        } else if (c != '-' && c != '{' && c != '}') {
            digits += static_cast<char>(capital);
        }
    }
    return digits;
}

void check_accepted(const ParsedUlid& parsed) {
    std::string base32(kUlidLength, '?');
    idgen::format_ulid(parsed.value, std::span<char, kUlidLength>(base32));
    std::string hex(32, '?');
    require(std::snprintf(hex.data(), hex.size() + 1, "%016" PRIX64 "%016" PRIX64,
                          parsed.value.high, parsed.value.low) == 32);
    require(canonical(parsed.trimmed) == (parsed.trimmed.size() == kUlidLength ? base32 : hex));
    require(idgen::parse_ulid(base32).value == parsed.value);
}

void check(std::string_view text) {
    const ParsedUlid parsed = idgen::parse_ulid(text);
    require(text.find(parsed.trimmed) != std::string_view::npos);
    if (parsed.status == ParsedUlid::Status::kOk) {
        check_accepted(parsed);
    } else if (parsed.status == ParsedUlid::Status::kBadCharacter) {
        require(parsed.offset < parsed.trimmed.size());
        for (const char c : parsed.trimmed.substr(0, parsed.offset)) {
            require(std::isalnum(static_cast<unsigned char>(c)) != 0);
        }
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    check(text);
    // A short run would hardly reach valid input by itself, so also write over the start of some.
    for (std::string valid : {"01FZ4Q3YSJH9X8HRXW4E7JKX4N", "017fc971-fb32-8a7a-88e3-bc238f29f495",
                              "urn:uuid:017fc971-fb32-8a7a-88e3-bc238f29f495"}) {
        check(valid.replace(0, size, text));
    }
    return 0;
}
