// The extension's shared memory: a dynamic area that is made at first use, so nothing needs
// preloading. It lasts until the server stops or restarts after a crash.
#pragma once

#include "server/pg.h"

namespace idgen {

// After new files are installed on a running server, old and new connections have different
// libraries. Raise this with any change to the layout or meaning of anything in shared memory: the
// new library then refuses the old one's until a restart. The UUID clocks are the exception. They
// are the same in every release, so UUIDs and ULIDs stay available and in order meanwhile.
inline constexpr int kSharedLayout = 3;

// The objects of which a server has one.
enum class Singleton {
    kUuidClocks,
    kGenerators,
    kSources,
    kRegistry,
    kSteadyClock,
    kServerStart,
    kPatience,
    kCount
};

dsa_area* shared_area();

// Zeroed memory from shared_area(), or InvalidDsaPointer if the area is full.
dsa_pointer try_allocate_shared(Size size);
[[noreturn]] void report_shared_memory_full();

// Initializes a lock that lives in shared_area().
void initialize_lock(LWLock* lock);

void* attach_singleton(Singleton which, Size size, void (*construct)(void*));

// The server's one T, aligned to a cache line and value-initialized by the first process to ask.
// T's constructor must not fail. Callers on a hot path keep the reference.
template <typename T>
T& shared_singleton(Singleton which) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= PG_CACHE_LINE_SIZE);
    return *static_cast<T*>(attach_singleton(which, sizeof(T), [](void* at) { new (at) T(); }));
}

}  // namespace idgen
