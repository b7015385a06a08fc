#include "kinds/series/series.h"

#include "citus/cluster.h"
#include "generator/definition/catalog.h"
#include "kinds/series/counts.h"

namespace idgen {
namespace {

struct Entry {
    Series series;  // whose name is the key
    bool is_loaded;
    std::array<char, kMaxFormatBytes> format;
};

HTAB* entries = nullptr;

// A drop and the catalog's trigger both invalidate the table's relation cache entry.
void on_relation_change(Datum /*argument*/, Oid relation) {
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, entries);
    while (auto* entry = static_cast<Entry*>(hash_seq_search(&scan))) {
        if (!OidIsValid(relation) || entry->series.table == relation) {
            entry->is_loaded = false;
        }
    }
}

void require_usable_table(ObjectName object, Relation table) {
    require_count_table(table);
    if (!RelationIsPermanent(table)) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the table of %s is unlogged", describe(object)),
                errdetail("A crash would empty it."),
                errhint("Run ALTER TABLE %s SET LOGGED, and then idgen.resync().",
                        quoted_relation_name(object)));
    }
}

Oid require_series(ObjectName object, LOCKMODE lock) {
    const Oid table = find_object(object, lock);
    if (!OidIsValid(table)) {
        report_missing(object);
    }
    return table;
}

const Series& load(std::string_view name, Entry* entry) {
    const ObjectName object{Kind::kSeries, name};
    const Oid table = require_series(object, RowExclusiveLock);
    Relation counts = table_open(table, NoLock);
    require_usable_table(object, counts);
    const bool has_key = RelationGetIndexList(counts) != NIL;
    table_close(counts, NoLock);
    SeriesRules rules = read_series_rules(read_definition(object, table));

    if (entry == nullptr) {
        name = MemoryContextStrdup(TopMemoryContext, c_string(name));
        entry = static_cast<Entry*>(hash_search(entries, &name, HASH_ENTER, nullptr));
    }
    std::copy(rules.format.begin(), rules.format.end(), entry->format.begin());
    rules.format = {entry->format.data(), rules.format.size()};
    entry->series.table = table;
    entry->series.rules = rules;
    entry->series.has_key = has_key;
    // Our lock kept the definition from changing, whatever invalidations came meanwhile.
    entry->is_loaded = true;
    return entry->series;
}

// The entry, if there is one. If it is loaded, its table is locked.
Entry* lock_entry(std::string_view name) {
    if (entries == nullptr) {
        entries = new_table_by_name("pg_idgen series", sizeof(Entry), TopMemoryContext);
        CacheRegisterRelcacheCallback(on_relation_change, 0);
    }
    auto* entry = static_cast<Entry*>(hash_search(entries, &name, HASH_FIND, nullptr));
    if (entry != nullptr && entry->is_loaded) {
        // Taking the lock reads the invalidations that may unload the entry.
        LockRelationOid(entry->series.table, RowExclusiveLock);
    }
    return entry;
}

void require_place_to_draw(std::string_view name) {
    if (XactReadOnly) {
        ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
                errmsg("cannot draw from %s in a read-only transaction",
                       describe({Kind::kSeries, name})));
    }
    PreventCommandIfParallelMode("a draw from a series");
    if (citus::is_worker()) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot draw from %s on a Citus worker", describe({Kind::kSeries, name})),
                errdetail("Each node would count for itself, and repeat the others' numbers."),
                errhint("Draw on the coordinator, as the default of an INSERT ... VALUES does."));
    }
}

}  // namespace

std::int64_t Series::draw(const CountKey& count) const {
    const std::int64_t number = draw_number(count, rules.start);
    if (number > rules.highest_number()) {
        ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
                errmsg("%s has reached its highest number, %s", describe(object()),
                       decimal(rules.highest_number())),
                rules.highest_number() == rules.max_value
                    ? errhint("Raise its max_value with series_set().")
                    : errhint("Only its width sets {N} apart from the scope or label. Put a "
                              "separator in the format."));
    }
    return number;
}

const Series& open_series(std::string_view name) {
    Entry* entry = lock_entry(name);
    return entry != nullptr && entry->is_loaded ? entry->series : load(name, entry);
}

const Series& open_series_to_draw(std::string_view name) {
    require_place_to_draw(name);
    return open_series(name);
}

const Series* open_series_if_whole(std::string_view name) {
    const Entry* entry = lock_entry(name);
    if (entry == nullptr || !entry->is_loaded) {
        const ObjectName object{Kind::kSeries, name};
        const Oid table = find_object(object, RowExclusiveLock);
        if (!OidIsValid(table) || !has_definition(object, table)) {
            return nullptr;
        }
    }
    const Series& series = open_series_to_draw(name);
    return series.has_key ? &series : nullptr;
}

SeriesRules rules_of_series(std::string_view name) {
    const ObjectName object{Kind::kSeries, name};
    return read_series_rules(read_definition(object, require_series(object, NoLock)));
}

Datum formatted(std::string_view format, const FormatValues& values) {
    const std::size_t size = formatted_size(format, values);
    auto* result = static_cast<text*>(palloc(VARHDRSZ + size));
    SET_VARSIZE(result, VARHDRSZ + size);
    write_formatted(format, values, {VARDATA(result), size});
    return PointerGetDatum(result);
}

}  // namespace idgen
