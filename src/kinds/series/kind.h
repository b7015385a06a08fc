// Series as a kind of generator: their options, and what those mean.
#pragma once

#include "core/series/format.h"
#include "generator/definition/definition.h"

namespace idgen {

struct SeriesRules {
    std::string_view format;
    FormatFacts facts;
    Period period;
    YearStart year_start;
    pg_tz* zone;
    std::int64_t start;
    std::int64_t max_value;

    [[nodiscard]] Day period_of(Date date) const { return period_start(period, date, year_start); }
    [[nodiscard]] std::int64_t highest_number() const {
        return std::min(max_value, facts.highest_number);
    }
};

const DefinedKind& series_kind();

// Refuses options that make no sense. The format may point into the definition's memory.
SeriesRules read_series_rules(const Definition& definition);

// For a format that a user gives. One that is restored may be ambiguous, since 1.1 took those.
void refuse_ambiguous_format(const Definition& definition);

}  // namespace idgen
