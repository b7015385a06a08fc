#include "generator/lookup.h"

namespace idgen {

std::uint64_t binding_epoch = 1;

namespace {

struct ByName {
    ObjectName key;
    Generator* generator;
};

struct ByCounter {
    Oid key;
    Generator* generator;
};

HTAB* by_name = nullptr;
HTAB* by_counter = nullptr;

uint32 hash_name(const void* key, Size /*size*/) {
    const std::string_view name = static_cast<const ObjectName*>(key)->name;
    return hash_bytes(reinterpret_cast<const unsigned char*>(name.data()),
                      static_cast<int>(name.size()));
}

int compare_names(const void* left, const void* right, Size /*size*/) {
    const auto* a = static_cast<const ObjectName*>(left);
    const auto* b = static_cast<const ObjectName*>(right);
    return a->kind == b->kind && a->name == b->name ? 0 : 1;
}

void unload(Generator& generator) {
    generator.is_loaded = false;
    generator.epoch = 0;
}

// Grants, drops and the catalogs' trigger all invalidate the counter's relation cache entry.
void on_relation_change(Datum /*argument*/, Oid relation) {
    if (OidIsValid(relation)) {
        if (auto* entry =
                static_cast<ByCounter*>(hash_search(by_counter, &relation, HASH_FIND, nullptr))) {
            unload(*entry->generator);
        }
        return;
    }
    HASH_SEQ_STATUS scan;
    hash_seq_init(&scan, by_counter);
    while (auto* entry = static_cast<ByCounter*>(hash_seq_search(&scan))) {
        unload(*entry->generator);
    }
}

void set_up() {
    constexpr long kInitialSize = 16;
    HASHCTL options{};
    options.keysize = sizeof(Oid);
    options.entrysize = sizeof(ByCounter);
    by_counter = hash_create("pg_idgen counters", kInitialSize, &options, HASH_ELEM | HASH_BLOBS);

    CacheRegisterRelcacheCallback(on_relation_change, 0);
    // Rights also come from membership in a role, from being a superuser, and from owning the
    // database.
    for (const int cache : {AUTHMEMROLEMEM, AUTHOID, DATABASEOID}) {
        CacheRegisterSyscacheCallback(
            cache, [](Datum, int, uint32) { unbind_all_generators(); }, 0);
    }
    RegisterXactCallback([](XactEvent, void*) { unbind_all_generators(); }, nullptr);

    options.keysize = sizeof(ObjectName);
    options.entrysize = sizeof(ByName);
    options.hash = hash_name;
    options.match = compare_names;
    by_name = hash_create("pg_idgen generators", kInitialSize, &options,
                          HASH_ELEM | HASH_FUNCTION | HASH_COMPARE);
}

Generator* add_generator(const GeneratorClass& type, ObjectName object) {
    // Before anything is allocated, so that asking for unknown names costs no memory.
    if (!OidIsValid(find_object(object, NoLock))) {
        report_missing(object);
    }
    auto* copy = static_cast<char*>(MemoryContextAlloc(TopMemoryContext, object.name.size()));
    std::copy(object.name.begin(), object.name.end(), copy);

    Generator* generator = type.allocate();
    generator->type = &type;
    generator->object = {type.kind, {copy, object.name.size()}};
    static_cast<ByName*>(hash_search(by_name, &generator->object, HASH_ENTER, nullptr))->generator =
        generator;
    return generator;
}

}  // namespace

Generator& find_generator(GeneratorClass& type, std::string_view name) {
    if (type.last_found == nullptr || type.last_found->object.name != name) {
        if (by_name == nullptr) {
            set_up();
        }
        const ObjectName object{type.kind, name};
        const auto* entry = static_cast<ByName*>(hash_search(by_name, &object, HASH_FIND, nullptr));
        type.last_found = entry != nullptr ? entry->generator : add_generator(type, object);
    }
    return *type.last_found;
}

Generator& find_call_generator(GeneratorClass& type, FunctionCallInfo fcinfo) {
    Generator& generator = find_generator(type, bytes_of(PG_GETARG_DATUM(0)));
    if (argument_is_literal(fcinfo, 0)) {
        fcinfo->flinfo->fn_extra = &generator;
    }
    return generator;
}

void watch_counter(Generator& generator, Oid counter) {
    auto* entry = static_cast<ByCounter*>(
        hash_search(by_counter, &generator.key.counter, HASH_FIND, nullptr));
    if (entry != nullptr && entry->generator == &generator) {
        hash_search(by_counter, &generator.key.counter, HASH_REMOVE, nullptr);
    }
    static_cast<ByCounter*>(hash_search(by_counter, &counter, HASH_ENTER, nullptr))->generator =
        &generator;
}

}  // namespace idgen
