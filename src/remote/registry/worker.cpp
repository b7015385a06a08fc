// The registry's background worker. The first caller starts it, and it stays while a registry is
// set.
#include "remote/registry/member.h"
#include "server/clock.h"
#include "server/shared_memory.h"

namespace idgen::registry {
namespace {

// The pause between reports while we are offline or have no lease.
constexpr Micros kRetryInterval = kSecond;

Member member;
Micros started_at = 0;

void serve_listing(Shared& state) {
    const std::uint64_t asked = state.listing.asked.load();
    dsa_pointer entries = InvalidDsaPointer;
    std::size_t count = 0;
    if (const std::optional<Listing> listing = member.list()) {
        count = listing->entries.size();
        entries = try_allocate_shared(listing->entries.size_bytes() + 1);
        if (!DsaPointerIsValid(entries)) {
            report_shared_memory_full();
        }
        memcpy(dsa_get_address(shared_area(), entries), listing->entries.data(),
               listing->entries.size_bytes());
    }
    Assert(!holds_lwlock());
    LWLockAcquire(&state.listing_lock, LW_EXCLUSIVE);
    std::swap(state.entries, entries);
    state.entry_count = count;
    LWLockRelease(&state.listing_lock);
    state.listing.answer(asked);
    if (DsaPointerIsValid(entries)) {
        dsa_free(shared_area(), entries);
    }
}

// A caller stores its name and then raises `asked`. We read them in the opposite order, so no
// caller accepts an answer for an earlier name.
void serve_release(Shared& state) {
    const std::uint64_t asked = state.release.asked.load();
    state.release_answer.store(member.release(state.release_name.load()));
    state.release.answer(asked);
}

// Returns when the next report is due.
Micros report() {
    const Micros began = monotonic_clock();
    // A standby draws no IDs, and must not take the name that it shares with its primary.
    if (RecoveryInProgress()) {
        return began + kRetryInterval;
    }
    member.report();
    const bool is_healthy = member.is_online() && member.lease_status().lease;
    return is_healthy ? began + kReportInterval : monotonic_clock() + kRetryInterval;
}

bool apply_settings() {
    if (!is_configured() || settings_problem() != nullptr) {
        return false;
    }
    member.apply_settings();
    shared().applied.store(settings().fingerprint);
    return true;
}

void run(Shared& state) {
    MemoryContext round =
        AllocSetContextCreate(TopMemoryContext, "pg_idgen registry", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(round);
    Micros due = 0;
    for (bool is_new = true;; is_new = false) {
        if (handle_worker_signals() || is_new) {
            if (!apply_settings()) {
                return;
            }
            due = 0;
        }
        const bool is_awaited = member.is_awaited();
        if (monotonic_clock() >= due || (is_awaited && member.is_online())) {
            due = report();
        } else if (is_awaited) {
            member.continue_offline();
        }
        if (state.release.is_pending()) {
            serve_release(state);
            due = 0;  // the release may have freed a number or name that we need
        }
        if (state.listing.is_pending()) {
            serve_listing(state);
        }
        MemoryContextReset(round);
        // The store may have reset the latch, but whoever waits for us keeps setting it.
        if (ConfigReloadPending == 0) {
            worker_wait(WaitFor::kRegistry, due);
        }
    }
}

void leave_registry(int /*code*/, Datum /*argument*/) {
    member.leave();
}

// Replaces a worker that was terminated, so that a server which draws no IDs stays live. During a
// shutdown the postmaster ignores this. A worker that dies within its first second is not replaced
// until a caller needs one.
void start_successor(int code, Datum /*argument*/) {
    if (code != 0 && monotonic_clock() - started_at > kRetryInterval && PostmasterIsAlive()) {
        (void)shared().worker.start_or_wake(kWorker);
    }
}

}  // namespace

extern "C" PGDLLEXPORT void idgen_registry_main(Datum /*argument*/) {
    set_up_worker();
    started_at = monotonic_clock();
    Shared& state = shared();
    // Exit callbacks run in reverse: leave the registry, detach, and then start the successor.
    before_shmem_exit(start_successor, 0);
    if (!state.worker.attach()) {
        return;
    }
    before_shmem_exit(leave_registry, 0);
    run(state);

    member.leave();
    if (is_configured()) {
        ereport(WARNING, errmsg("pg_idgen: %s", settings_problem()));
    }
    // Do not exit too soon, or a caller that has yet to reload its settings would start one worker
    // after another.
    while (monotonic_clock() < started_at + kRetryInterval) {
        worker_wait(WaitFor::kRegistry, started_at + kRetryInterval);
    }
}

}  // namespace idgen::registry
