// Formats such as INV-{YYYY}-{N:4}: writing a number, and reading it back.
//
// For one scope and label, every field but {N} has a fixed width, and a format has one {N}. So a
// text stands for only one number.
#pragma once

#include <span>

#include "core/series/format_rules.h"

namespace idgen {

struct FormatValues {
    std::int64_t number;  // not negative
    Date date;
    std::string_view scope;
    std::span<const std::string_view> scope_parts{};  // empty if the scope is its only part
    std::string_view label{};
    YearStart year_start{};
};

// The values have as many parts of the scope as the format shows.
std::size_t formatted_size(std::string_view format, const FormatValues& values);
void write_formatted(std::string_view format, const FormatValues& values, std::span<char> target);

// The number, label and a date that give this text in the scope of `known`, if there are any. The
// text may differ in letter case, in space around it, and in the zeros before the number. A year
// that the format lacks is that of `known`, and one of two digits is from 79 before that to 20
// after.
std::optional<FormatValues> read_formatted(std::string_view format, std::string_view text,
                                           const FormatValues& known);

}  // namespace idgen
