#include "server/shared_memory.h"

namespace idgen {
namespace {

// Atomics that took a lock would keep it in the memory of one process.
static_assert(std::atomic<std::int64_t>::is_always_lock_free);

constexpr auto kSingletons = static_cast<std::size_t>(Singleton::kCount);

// The only memory with a fixed name. No release may change that name, its size, or any field up to
// the first singleton, which is the UUID clocks. Before 17 it must fit the server's spare space.
constexpr Size kAnchorSize = 256;

struct Anchor {
    int layout = kSharedLayout;
    LWLock lock{};  // guards the rest
    int tranche = 0;
    bool has_area = false;
    dsa_handle area{};
    std::array<dsa_pointer, kSingletons> singletons{};
};

static_assert(sizeof(Anchor) <= kAnchorSize);

Anchor* anchor = nullptr;
dsa_area* area = nullptr;
std::array<void*, kSingletons> attached{};

void initialize_anchor(void* memory) {
    auto* fresh = new (memory) Anchor();
    fresh->tranche = LWLockNewTrancheId();
    LWLockInitialize(&fresh->lock, fresh->tranche);
}

int errhint_full() {
    return errhint("Drop unused generators, or give the server more dynamic shared memory.");
}

// Even with DSA_ALLOC_NO_OOM, the server raises an error of its own if the operating system
// refuses it a segment. That says nothing of who wanted one, and its SQLSTATE follows errno, which
// a short write leaves at any value.
void explain_refused_segment(void* /*argument*/) {
    errcontext("allocating shared memory for pg_idgen");
    if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_OPERATOR_INTERVENTION) {
        errcode(ERRCODE_OUT_OF_MEMORY);
        errhint_full();
    }
}

void require_own_layout() {
    if (anchor->layout != kSharedLayout) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("another release of pg_idgen has been in use since the server started"),
                errdetail("Its shared memory has layout %d, and this library needs %d.",
                          anchor->layout, kSharedLayout),
                errhint("Restart the server."));
    }
}

}  // namespace

dsa_area* shared_area() {
    if (area != nullptr) {
        return area;
    }
    anchor = static_cast<Anchor*>(attach_named_memory("pg_idgen", kAnchorSize, initialize_anchor));
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    LWLockRegisterTranche(anchor->tranche, "pg_idgen");

    LWLockAcquire(&anchor->lock, LW_EXCLUSIVE);
    dsa_area* mapped = anchor->has_area ? dsa_attach(anchor->area) : dsa_create(anchor->tranche);
    dsa_pin_mapping(mapped);
    if (!anchor->has_area) {
        dsa_pin(mapped);
        anchor->area = dsa_get_handle(mapped);
        anchor->has_area = true;
    }
    LWLockRelease(&anchor->lock);
    MemoryContextSwitchTo(caller);
    area = mapped;
    return area;
}

dsa_pointer try_allocate_shared(Size size) {
    ErrorContextCallback context{error_context_stack, explain_refused_segment, nullptr};
    error_context_stack = &context;
    const dsa_pointer pointer =
        dsa_allocate_extended(shared_area(), size, DSA_ALLOC_NO_OOM | DSA_ALLOC_ZERO);
    error_context_stack = context.previous;
    return pointer;
}

void report_shared_memory_full() {
    ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of shared memory for pg_idgen"),
            errhint_full());
}

void initialize_lock(LWLock* lock) {
    shared_area();
    LWLockInitialize(lock, anchor->tranche);
}

void* attach_singleton(Singleton which, Size size, void (*construct)(void*)) {
    const auto index = static_cast<std::size_t>(which);
    if (attached[index] != nullptr) {
        return attached[index];
    }
    shared_area();
    if (which != Singleton::kUuidClocks) {
        require_own_layout();
    }
    LWLockAcquire(&anchor->lock, LW_EXCLUSIVE);
    dsa_pointer pointer = anchor->singletons[index];
    const bool is_new = !DsaPointerIsValid(pointer);
    if (is_new) {
        pointer = try_allocate_shared(size + PG_CACHE_LINE_SIZE);
        if (!DsaPointerIsValid(pointer)) {
            report_shared_memory_full();
        }
    }
    // Segments are mapped at page boundaries, so every process rounds to the same place.
    char* block = static_cast<char*>(dsa_get_address(area, pointer));
    const auto address = reinterpret_cast<uintptr_t>(block);
    void* object = block + (CACHELINEALIGN(address) - address);
    if (is_new) {
        construct(object);
        anchor->singletons[index] = pointer;
    }
    LWLockRelease(&anchor->lock);
    attached[index] = object;
    return object;
}

}  // namespace idgen
