// Whatever passes as a format must read its own texts back, and survive any other.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "core/series/format.h"

namespace idgen {
namespace {

std::string text_of(std::string_view format, const FormatValues& values) {
    std::string text(formatted_size(format, values), '?');
    write_formatted(format, values, text);
    return text;
}

bool is_sound(std::string_view format, std::string_view other) {
    const FormatFacts facts = format_facts(format);
    std::array<std::string_view, 9> parts;
    parts.fill(other);
    FormatValues values{0, {2026, 2, 28}, other, parts, "A", {4, 6}};
    for (const std::int64_t number : {std::int64_t{0}, std::int64_t{4711}, INT64_MAX}) {
        values.number = std::min(number, facts.highest_number);
        const auto read = read_formatted(format, text_of(format, values), values);
        // A label is read without being known, so one that runs into the number may take a digit.
        if (!read || (!facts.has_label && read->number != values.number)) {
            return false;
        }
    }
    const auto read = read_formatted(format, other, values);
    return !read || read->number >= 0;
}

}  // namespace
}  // namespace idgen

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string input(reinterpret_cast<const char*>(data), size);
    const std::size_t middle = input.find('|');
    const std::string other = middle == std::string::npos ? "" : input.substr(middle + 1);
    // The prefixes take the fuzzer past the keywords, which it is slow to guess.
    for (const char* prefix : {"", "{N}", "{N:", "{YY}{MM}{DD}{SCOPE}{N:3}{LUHN}", "{YYYY}{N}",
                               "{LABEL}-{FY:2}{FYE}{SCOPE2}{N:2}"}) {
        const std::string format = prefix + input.substr(0, middle);
        if (idgen::format_problem(format, idgen::Period::kNone) == nullptr &&
            !idgen::is_sound(format, other)) {
            std::abort();
        }
    }
    return 0;
}
