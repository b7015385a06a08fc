// The foreign servers that a tag's `source` names, and who may use them.
#pragma once

#include "catalog/object.h"
#include "remote/source/provider.h"

namespace idgen {

// The names in a tag's `source`. Their syntax is checked, but not that the servers exist.
struct SourceNames {
    std::array<const char*, kMaxSources> names{};
    int count = 0;
    const char* complaint = nullptr;  // an error detail, if the text is not a valid list

    explicit SourceNames(std::string_view source);

    [[nodiscard]] std::span<const char* const> all() const {
        return {names.data(), static_cast<std::size_t>(count)};
    }
    // 0 for an empty list, and never for another.
    [[nodiscard]] std::uint64_t hash() const;
};

enum class IfMissing { kRefuse, kSkip };

// Refuses servers that are no sources, do not go together, or that `role` may not use.
void require_sources(const SourceNames& sources, Oid role, IfMissing if_missing);

struct ResolvedSources {
    Route route;
    const SourceProvider* provider;
    Micros timeout;  // the longest of them
};

// Reads the present options of a tag's sources, after checking them as above. A tag uses them with
// the rights and the user mappings of its counter's owner.
ResolvedSources resolve_sources(ObjectName tag, const SourceNames& sources, Oid owner);

}  // namespace idgen
