// A series' table, which has a row for each scope and period. Its owner and grants are the series'.
#pragma once

#include "catalog/object.h"
#include "core/series/period.h"

namespace idgen {

inline constexpr std::size_t kMaxScopeBytes = 512;

struct CountKey {
    Oid table;
    Day period;
    std::string_view scope;
};

struct CountRow {
    CountKey key;
    std::int64_t last_number;
};

void require_short_scope(std::string_view scope);

// The commands that create the table.
const char* count_table_definition(ObjectName series);

// Refuses a table that is not a series', or has been changed so that it cannot serve.
void require_count_table(Relation table);

// From a table that has passed that check.
CountRow read_count_row(Relation table, TupleTableSlot* row);

// Adds `change` to a count, and raises it to `least` if it is then lower or does not exist. Returns
// the result. The row stays locked until the transaction ends. The caller has locked the table and
// checked the user's rights.
std::int64_t write_count(const CountKey& key, std::int64_t change, std::int64_t least);

void delete_count(const CountKey& key);

// These see what is committed now, and take no predicate lock.
std::optional<std::int64_t> stored_count(const CountKey& key);
bool has_earlier_count(const CountKey& key);

}  // namespace idgen
