#include "catalog/narrow_columns.h"

#include <cmath>

#include "catalog/column_defaults.h"
#include "catalog/invert_default.h"

namespace idgen {
namespace {

struct Narrow {
    Oid counter;
    Id ceiling;

    auto operator<=>(const Narrow&) const = default;
};

// One pass over the catalog serves all counters, until the catalog changes.
std::span<Narrow> known;
std::uint64_t changes = 1;
std::uint64_t known_after = 0;

// Anybody can name a generator in a default, and must not shorten its skips in that way.
bool may_draw(const ObjectAddress& holder, ObjectName object, Oid counter) {
    const bool is_table = holder.classId == RelationRelationId;
    HeapTuple row = SearchSysCache1(is_table ? RELOID : TYPEOID, ObjectIdGetDatum(holder.objectId));
    if (!HeapTupleIsValid(row)) {
        return false;
    }
    const Oid owner = is_table ? reinterpret_cast<Form_pg_class>(GETSTRUCT(row))->relowner
                               : reinterpret_cast<Form_pg_type>(GETSTRUCT(row))->typowner;
    ReleaseSysCache(row);
    return pg_class_aclcheck(counter, owner, object.info().privilege) == ACLCHECK_OK;
}

void find_narrow_columns() {
    if (known_after == 0) {
        CacheRegisterRelcacheCallback([](Datum, Oid) { ++changes; }, 0);
        CacheRegisterSyscacheCallback(
            TYPEOID, [](Datum, int, uint32) { ++changes; }, 0);
        known_after = changes++;
    }
    const std::uint64_t before = changes;
    MemoryContext work =
        AllocSetContextCreate(CurrentMemoryContext, "pg_idgen defaults", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    const List* mentions = find_mentions();
    auto* found = static_cast<Narrow*>(palloc((list_length(mentions) + 1) * sizeof(Narrow)));
    std::size_t count = 0;
    for (int i = 0; i < list_length(mentions); ++i) {
        const auto& mention = *static_cast<const Mention*>(list_nth(mentions, i));
        const double capacity = capacity_of_default(mention.expression);
        const Oid counter =
            capacity >= 1 && capacity < std::exp2(63) ? find_counter(mention.object) : InvalidOid;
        if (OidIsValid(counter) && may_draw(mention.holder, mention.object, counter)) {
            found[count++] = {counter, static_cast<Id>(capacity) - 1};
        }
    }
    std::sort(found, found + count);
    auto* kept =
        static_cast<Narrow*>(MemoryContextAlloc(TopMemoryContext, (count + 1) * sizeof(Narrow)));
    std::copy(found, found + count, kept);
    if (known.data() != nullptr) {
        pfree(known.data());
    }
    known = {kept, count};
    known_after = before;
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
}

}  // namespace

Id ceiling_of_columns(Oid counter, Id above) {
    if (known_after != changes) {
        find_narrow_columns();
    }
    const auto next = std::upper_bound(known.begin(), known.end(), Narrow{counter, above});
    return next != known.end() && next->counter == counter ? next->ceiling : kMaxId;
}

}  // namespace idgen
