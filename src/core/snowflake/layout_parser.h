// Layouts as users type them: a preset, a list of fields, or a preset with overrides.
#pragma once

#include <string_view>

#include "core/snowflake/layout.h"

namespace idgen {

struct ParsedLayout {
    Layout layout;
    const char* problem = nullptr;  // a sentence, or null if the text is a layout
    std::string_view item{};        // the part of the text that has the problem, if it is one part
};

ParsedLayout parse_layout(std::string_view text);

}  // namespace idgen
