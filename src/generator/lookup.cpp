#include "generator/lookup.h"

#include "server/roles.h"

namespace idgen {

std::uint64_t binding_epoch = 1;

namespace {

struct ByName {
    std::string_view key;
    Generator* generator;
};

struct ByCounter {
    Oid key;
    Generator* generator;
};

HTAB* by_counter = nullptr;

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

// What can fail comes before by_counter is set, so that the next call tries again.
void start_watching() {
    RegisterXactCallback([](XactEvent, void*) { unbind_all_generators(); }, nullptr);

    constexpr long kInitialSize = 16;
    HASHCTL options{};
    options.keysize = sizeof(Oid);
    options.entrysize = sizeof(ByCounter);
    by_counter = hash_create("pg_idgen counters", kInitialSize, &options, HASH_ELEM | HASH_BLOBS);

    CacheRegisterRelcacheCallback(on_relation_change, 0);
    watch_roles([](Datum, int, uint32) { unbind_all_generators(); });
}

Generator* add_generator(const GeneratorClass& type, std::string_view name) {
    // Before anything is allocated, so that asking for unknown names costs no memory.
    if (!OidIsValid(find_object({type.kind, name}, NoLock))) {
        report_missing({type.kind, name});
    }
    void* copy =
        memcpy(MemoryContextAlloc(TopMemoryContext, name.size()), name.data(), name.size());
    name = {static_cast<char*>(copy), name.size()};

    Generator* generator = type.allocate();
    generator->type = &type;
    generator->object = {type.kind, name};
    static_cast<ByName*>(hash_search(type.by_name, &name, HASH_ENTER, nullptr))->generator =
        generator;
    return generator;
}

}  // namespace

Generator& find_generator(GeneratorClass& type, std::string_view name) {
    if (type.last_found == nullptr || type.last_found->object.name != name) {
        if (type.by_name == nullptr) {
            type.by_name =
                new_table_by_name("pg_idgen generators", sizeof(ByName), TopMemoryContext);
        }
        const auto* entry =
            static_cast<ByName*>(hash_search(type.by_name, &name, HASH_FIND, nullptr));
        type.last_found = entry != nullptr ? entry->generator : add_generator(type, name);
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
    if (by_counter == nullptr) {
        start_watching();
    }
    auto* entry = static_cast<ByCounter*>(
        hash_search(by_counter, &generator.key.counter, HASH_FIND, nullptr));
    if (entry != nullptr && entry->generator == &generator) {
        hash_search(by_counter, &generator.key.counter, HASH_REMOVE, nullptr);
    }
    static_cast<ByCounter*>(hash_search(by_counter, &counter, HASH_ENTER, nullptr))->generator =
        &generator;
}

}  // namespace idgen
