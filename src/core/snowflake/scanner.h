// Reading the numbers, durations and instants in a layout's text.
#pragma once

#include <optional>
#include <string_view>

#include "core/micros.h"

namespace idgen {

// Each takes the whole of a trimmed text.
std::optional<std::int64_t> parse_whole_number(std::string_view text);

// A whole number with a unit: "10ms", "1 s".
std::optional<Micros> parse_duration(std::string_view text);

// ISO 8601, UTC unless it has a zone; or Unix milliseconds.
std::optional<Micros> parse_instant(std::string_view text);

}  // namespace idgen
