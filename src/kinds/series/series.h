// From a series' name to its table and rules.
#pragma once

#include "kinds/series/count_table.h"
#include "kinds/series/kind.h"

namespace idgen {

// This connection's copy of a definition.
struct Series {
    std::string_view name;
    Oid table;
    SeriesRules rules;

    [[nodiscard]] ObjectName object() const { return {Kind::kSeries, name}; }
    [[nodiscard]] CountKey count_of(std::string_view scope, Date date) const {
        return {table, period_start(rules.period, date), scope};
    }
};

// Takes the lock of an INSERT on its table, which keeps the definition as it is. Refuses a series
// that does not exist.
const Series& open_series(std::string_view name);

// The same for a user who may draw from it now.
const Series& open_series_to_draw(std::string_view name);

// A value of type text.
Datum formatted(std::string_view format, const FormatValues& values);

}  // namespace idgen
