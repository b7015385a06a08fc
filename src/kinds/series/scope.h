// A scope of several parts. Its text is that of an array, which is unambiguous whatever they hold.
#pragma once

#include "core/series/format.h"
#include "server/pg.h"

namespace idgen {

inline constexpr std::size_t kMaxScopeParts = 9;

// One part is the scope as it is. The values point into the parts' text.
void set_scope(FormatValues& values, std::span<const std::string_view> parts);

// For a scope that a caller gives. It is read as an array only if the format shows parts.
void set_given_scope(FormatValues& values, std::string_view scope, const FormatFacts& facts);

// Refuses a format that shows more than there is.
void require_shown_values(const FormatFacts& facts, std::size_t scope_parts, bool has_label);

}  // namespace idgen
