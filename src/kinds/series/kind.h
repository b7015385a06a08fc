// Series as a kind of generator: their options, and what those mean.
#pragma once

#include "core/series/format.h"
#include "generator/definition/definition.h"

namespace idgen {

struct SeriesRules {
    std::string_view format;
    Period period;
    pg_tz* zone;
    std::int64_t start;
};

const DefinedKind& series_kind();

// Refuses options that make no sense. The format may point into the definition's memory.
SeriesRules read_series_rules(const Definition& definition);

}  // namespace idgen
