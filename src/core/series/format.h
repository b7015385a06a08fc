// Formats such as INV-{YYYY}-{N:4}: checking them, writing a number, and reading it back.
//
// For one scope, every field but {N} has a fixed width, and a format has one {N}. So a text stands
// for only one number, and no separator is needed between fields.
#pragma once

#include <span>

#include "core/series/period.h"

namespace idgen {

inline constexpr std::size_t kMaxFormatBytes = 256;

struct FormatValues {
    std::int64_t number;  // not negative
    Date date;
    std::string_view scope;
};

// Why this is no format, or would give the same text in two periods, as a sentence; or nullptr.
// The other functions take only a format that has passed.
const char* format_problem(std::string_view format, Period period);

// The shortest format that does not repeat.
std::string_view default_format(Period period);

std::size_t formatted_size(std::string_view format, const FormatValues& values);
void write_formatted(std::string_view format, const FormatValues& values, std::span<char> target);

// The values that give exactly this text in this scope, if there are any. A month or day that the
// format lacks is 1. A year that it lacks is `near_year`, and {YY} is a year from 79 before that to
// 20 after.
std::optional<FormatValues> read_formatted(std::string_view format, std::string_view text,
                                           std::string_view scope, int near_year);

}  // namespace idgen
