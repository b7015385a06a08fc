#include "generator/binding/call_site.h"

#include "generator/binding/binding.h"

namespace idgen {
namespace {

struct Entry {
    std::string_view key;
    Generator* generator;
};

struct GeneratorsOfKind {
    HTAB* by_name = nullptr;
    Generator* last_found = nullptr;
};

std::array<GeneratorsOfKind, kKinds.size()> generators;

// A sequence is known by the bytes of its OID. The key points into the object.
std::string_view key_of(const ObjectName& object) {
    return object.kind == Kind::kSequence
               ? std::string_view(reinterpret_cast<const char*>(&object.relation), sizeof(Oid))
               : object.name;
}

Generator* add_generator(HTAB* table, ObjectName object) {
    const GeneratorKind& kind = generator_kind(object.kind);
    // Before anything is allocated, so that asking for unknown names costs no memory.
    if (!OidIsValid(find_object(object, NoLock))) {
        report_missing(object);
    }
    const std::size_t size = object.name.size();
    void* copy = memcpy(MemoryContextAlloc(TopMemoryContext, size), object.name.data(), size);
    object.name = {static_cast<char*>(copy), size};

    Generator* generator = kind.allocate();
    generator->object = object;
    const std::string_view key = key_of(generator->object);
    static_cast<Entry*>(hash_search(table, &key, HASH_ENTER, nullptr))->generator = generator;
    return generator;
}

}  // namespace

Generator& find_generator(ObjectName object) {
    auto& [by_name, last_found] = generators[static_cast<std::size_t>(object.kind)];
    if (object.kind == Kind::kSequence && !OidIsValid(object.relation)) {
        object.relation = find_counter(object);
    }
    const std::string_view key = key_of(object);
    if (last_found == nullptr || key_of(last_found->object) != key) {
        if (by_name == nullptr) {
            by_name = new_table_by_name("pg_idgen generators", sizeof(Entry), TopMemoryContext);
        }
        const auto* entry = static_cast<Entry*>(hash_search(by_name, &key, HASH_FIND, nullptr));
        last_found = entry != nullptr ? entry->generator : add_generator(by_name, object);
    }
    return *last_found;
}

Generator& named_generator(Kind kind, FunctionCallInfo fcinfo, int argument) {
    const Datum value = required_argument(fcinfo, argument, kind_info(kind).argument);
    return find_generator(kind == Kind::kSequence ? ObjectName{kind, "", DatumGetObjectId(value)}
                                                  : ObjectName{kind, bytes_of(value)});
}

Generator& find_call_generator(Kind kind, FunctionCallInfo fcinfo) {
    Generator& generator = named_generator(kind, fcinfo);
    if (argument_is_literal(fcinfo, 0)) {
        fcinfo->flinfo->fn_extra = &generator;
    }
    return generator;
}

Datum current_value(Kind kind, FunctionCallInfo fcinfo) {
    Generator& generator = call_generator(kind, fcinfo);
    if (!generator.is_bound()) {
        load_generator(generator);
        require_right_to_use(generator.object, generator.key.counter);
    }
    if (generator.current == kNoId) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("currval of %s is not yet defined in this session", describe(generator.object)));
    }
    PG_RETURN_INT64(generator.current);
}

Datum draw_batch(Kind kind, FunctionCallInfo fcinfo, int name_argument, int count_argument,
                 Id (*draw)(Generator&)) {
    if (SRF_IS_FIRSTCALL()) {
        FuncCallContext* first = SRF_FIRSTCALL_INIT();
        const int64 count = PG_GETARG_INT64(count_argument);
        if (count < 0) {
            ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                    errmsg("count must not be negative: %s", decimal(count)));
        }
        Generator& generator = named_generator(kind, fcinfo, name_argument);
        bind_to_draw(generator);
        first->max_calls = count;
        first->user_fctx = &generator;
    }
    FuncCallContext* call = SRF_PERCALL_SETUP();
    if (call->call_cntr == call->max_calls) {
        SRF_RETURN_DONE(call);
    }
    const Id id = draw(*static_cast<Generator*>(call->user_fctx));
    SRF_RETURN_NEXT(call, Int64GetDatum(id));
}

}  // namespace idgen
