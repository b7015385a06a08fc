// The type typeid: input, output, comparison and sorting. Its hash is the server's for any bytes.
#include "core/uuid/typeid_sort_keys.h"
#include "formats/uuid/typeid_datum.h"

namespace idgen {
namespace {

Datum from_text(std::string_view text, Node* context) {
    const TypeId id = read_typeid(text, context);
    return id.status == TypeId::Status::kOk ? typeid_datum(id.prefix, id.uuid) : Datum{0};
}

std::string_view to_text(Datum datum, TypeIdBuffer& buffer) {
    const TypeId id = typeid_of(datum);
    return format_typeid(id.prefix, id.uuid, buffer);
}

// In a very wide row a typeid can be compressed or out of line. Sorts and indexes call us in memory
// that lasts, so the copy that this takes has to be freed.
template <typename Use>
auto with_stored(Datum datum, Use use) {
    auto* value = reinterpret_cast<varlena*>(DatumGetPointer(datum));
    const bool is_toasted = VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value);
    if (unlikely(is_toasted)) {
        value = pg_detoast_datum_packed(value);
    }
    const auto result = use(StoredTypeId({VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)}));
    if (unlikely(is_toasted)) {
        pfree(value);
    }
    return result;
}

int compare(Datum left, Datum right) {
    return with_stored(left, [right](StoredTypeId a) {
        return with_stored(right, [a](StoredTypeId b) { return a.compare(b); });
    });
}

int compare_arguments(FunctionCallInfo fcinfo) {
    return compare(PG_GETARG_DATUM(0), PG_GETARG_DATUM(1));
}

Datum abbreviate(Datum datum, SortSupport sort) {
    const std::uint64_t key = with_stored(datum, [sort](StoredTypeId id) {
        return static_cast<TypeIdSortKeys*>(sort->ssup_extra)->key(id.prefix(), id.uuid());
    });
    return static_cast<Datum>(key >> (64 - 8 * sizeof(Datum)));
}

}  // namespace

IDGEN_FUNCTION(idgen_typeid_in) {
    return from_text(PG_GETARG_CSTRING(0), fcinfo->context);
}

IDGEN_FUNCTION(idgen_typeid_out) {
    TypeIdBuffer buffer;
    PG_RETURN_CSTRING(c_string(to_text(PG_GETARG_DATUM(0), buffer)));
}

// As for an enum, the binary format is the text, so that a driver can use its codec for strings.
IDGEN_FUNCTION(idgen_typeid_recv) {
    auto* message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
    int length = 0;
    const char* text = pq_getmsgtext(message, message->len - message->cursor, &length);
    return from_text({text, static_cast<std::size_t>(length)}, nullptr);
}

IDGEN_FUNCTION(idgen_typeid_send) {
    TypeIdBuffer buffer;
    return text_datum(to_text(PG_GETARG_DATUM(0), buffer));
}

IDGEN_FUNCTION(idgen_typeid_eq) {
    PG_RETURN_BOOL(compare_arguments(fcinfo) == 0);
}

IDGEN_FUNCTION(idgen_typeid_ne) {
    PG_RETURN_BOOL(compare_arguments(fcinfo) != 0);
}

IDGEN_FUNCTION(idgen_typeid_lt) {
    PG_RETURN_BOOL(compare_arguments(fcinfo) < 0);
}

IDGEN_FUNCTION(idgen_typeid_le) {
    PG_RETURN_BOOL(compare_arguments(fcinfo) <= 0);
}

IDGEN_FUNCTION(idgen_typeid_gt) {
    PG_RETURN_BOOL(compare_arguments(fcinfo) > 0);
}

IDGEN_FUNCTION(idgen_typeid_ge) {
    PG_RETURN_BOOL(compare_arguments(fcinfo) >= 0);
}

IDGEN_FUNCTION(idgen_typeid_cmp) {
    PG_RETURN_INT32(compare_arguments(fcinfo));
}

IDGEN_FUNCTION(idgen_typeid_smaller) {
    return PG_GETARG_DATUM(compare_arguments(fcinfo) <= 0 ? 0 : 1);
}

IDGEN_FUNCTION(idgen_typeid_larger) {
    return PG_GETARG_DATUM(compare_arguments(fcinfo) >= 0 ? 0 : 1);
}

// The keys differ from one sort to the next. That is safe, since the server never stores them, and
// merges runs and the results of parallel workers without them.
IDGEN_FUNCTION(idgen_typeid_sortsupport) {
    static_assert(std::is_trivially_destructible_v<TypeIdSortKeys>);
    auto* sort = reinterpret_cast<SortSupport>(PG_GETARG_POINTER(0));
    sort->comparator = [](Datum left, Datum right, SortSupport) { return compare(left, right); };
    if (sort->abbreviate) {
        sort->ssup_extra =
            new (MemoryContextAlloc(sort->ssup_cxt, sizeof(TypeIdSortKeys))) TypeIdSortKeys;
        sort->abbrev_full_comparator = sort->comparator;
        sort->abbrev_converter = abbreviate;
        // A key costs less to make than it would to count the distinct ones.
        sort->abbrev_abort = [](int, SortSupport) { return false; };
        compare_as_unsigned(sort);
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
