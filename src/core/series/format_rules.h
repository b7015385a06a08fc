// What makes a format valid, and keeps it from giving one text for two numbers.
#pragma once

#include "core/series/period.h"

namespace idgen {

inline constexpr std::size_t kMaxFormatBytes = 256;

// Why this is no format, or would give the same text in two periods, as a sentence; or nullptr.
// All other functions take only a format that has passed.
const char* format_problem(std::string_view format, Period period, YearStart start = {});

struct FormatFacts {
    std::size_t scope_parts = 0;  // the highest k of a {SCOPEk}
    bool has_label = false;
    // Below INT64_MAX if only its width tells the number from a scope or label.
    std::int64_t highest_number = INT64_MAX;
    // Why two scopes can have the same text although it shows them, as a sentence; or nullptr.
    const char* ambiguity = nullptr;
};

FormatFacts format_facts(std::string_view format);

// The shortest format that does not repeat.
std::string_view default_format(Period period);

}  // namespace idgen
