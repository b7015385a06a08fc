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

ObjectAddress column_of_default(Oid id) {
    Relation defaults = table_open(AttrDefaultRelationId, AccessShareLock);
    ObjectAddress column{RelationRelationId, InvalidOid, 0};
    ScanKeyData key;
    ScanKeyInit(&key, Anum_pg_attrdef_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(id));
    SysScanDesc scan = systable_beginscan(defaults, AttrDefaultOidIndexId, true, nullptr, 1, &key);
    if (HeapTuple row = systable_getnext(scan)) {
        const auto* form = reinterpret_cast<Form_pg_attrdef>(GETSTRUCT(row));
        column = {RelationRelationId, form->adrelid, form->adnum};
    }
    systable_endscan(scan);
    table_close(defaults, AccessShareLock);
    return column;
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
    const Id plain = ceiling_of_plain_columns(counter, above);
    const auto next = std::upper_bound(known.begin(), known.end(), Narrow{counter, above});
    return next != known.end() && next->counter == counter ? std::min(next->ceiling, plain) : plain;
}

// An identity's sequence has the type of its column, but a default's need not.
Id ceiling_of_plain_columns(Oid sequence, Id above) {
    Id ceiling = kMaxId;
    Relation dependencies = table_open(DependRelationId, AccessShareLock);
    std::array<ScanKeyData, 2> keys{};
    ScanKeyInit(keys.data(), Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(RelationRelationId));
    ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
                ObjectIdGetDatum(sequence));
    SysScanDesc scan = systable_beginscan(dependencies, DependReferenceIndexId, true, nullptr,
                                          keys.size(), keys.data());
    while (HeapTuple row = systable_getnext(scan)) {
        const auto* dependency = reinterpret_cast<Form_pg_depend>(GETSTRUCT(row));
        if (dependency->classid == AttrDefaultRelationId) {
            const ObjectAddress column = column_of_default(dependency->objid);
            const Oid type =
                get_atttype(column.objectId, static_cast<AttrNumber>(column.objectSubId));
            const Oid base = OidIsValid(type) ? getBaseType(type) : InvalidOid;
            const Id highest = base == INT2OID   ? PG_INT16_MAX
                               : base == INT4OID ? PG_INT32_MAX
                                                 : kMaxId;
            if (highest > above && highest < ceiling &&
                may_draw(column, {Kind::kSequence, {}, sequence}, sequence)) {
                ceiling = highest;
            }
        }
    }
    systable_endscan(scan);
    table_close(dependencies, AccessShareLock);
    return ceiling;
}

}  // namespace idgen
