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
    bool has_key;  // false while a restore has yet to give the table its primary key

    [[nodiscard]] ObjectName object() const { return {Kind::kSeries, name}; }
    [[nodiscard]] CountKey count_of(std::string_view scope, Date date) const {
        return {table, rules.period_of(date), scope};
    }

    // Refuses a number past the series' end.
    [[nodiscard]] std::int64_t draw(const CountKey& count) const;
};

// Takes the lock of an INSERT on its table, which keeps the definition as it is. Refuses a series
// that does not exist.
const Series& open_series(std::string_view name);

// The same in a transaction that can draw. The caller checks who may.
const Series& open_series_to_draw(std::string_view name);

// The same, but nullptr for a series that is missing, or that a restore has not finished.
const Series* open_series_if_whole(std::string_view name);

// For reading: it takes no lock. The format is in the caller's memory.
SeriesRules rules_of_series(std::string_view name);

// A value of type text.
Datum formatted(std::string_view format, const FormatValues& values);

}  // namespace idgen
