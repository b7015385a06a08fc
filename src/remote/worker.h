// Background workers that start on demand, and connect to no database.
//
// The postmaster never restarts one. A backend that waits for a worker calls start_or_wake() on
// every round of its wait, which replaces a worker that was terminated.
#pragma once

#include "server/wait.h"

namespace idgen {

struct WorkerKind {
    const char* name;      // its backend_type in pg_stat_activity
    const char* function;  // extern "C" PGDLLEXPORT void function(Datum), in the base library
};

// Tracks the one worker of some kind that a server may have. It lives in shared memory, and needs
// no lock.
//
// Its atomics are sequentially consistent. A caller posts a request and then looks for a worker,
// and a new worker attaches and then looks for requests, so at least one sees the other.
class WorkerControl {
  public:
    // Wakes the worker, or has one started, and does not wait. False if no slot is free.
    [[nodiscard]] bool start_or_wake(const WorkerKind& kind);

    [[nodiscard]] bool is_running() const { return process_.load() != nullptr; }
    [[nodiscard]] bool is_this_process() const { return process_.load() == MyProc; }

    // For a new worker. False if another is attached, and this one should then return. It detaches
    // when the process exits, after every before_shmem_exit() callback that it adds later has run.
    [[nodiscard]] bool attach();

  private:
    static void detach(int code, Datum control);

    std::atomic<PGPROC*> process_{nullptr};
    std::atomic<Micros> requested_at_{0};
};

[[noreturn]] void report_no_worker_slot(const WorkerKind& kind);

// The first call of a worker's function. From then on SIGTERM ends the process at the next
// CHECK_FOR_INTERRUPTS(), and so does any error.
void set_up_worker();

// What a worker does after each wait: obeys SIGTERM and SIGHUP. True if settings were reloaded.
bool handle_worker_signals();

// Sleeps until the latch is set, `socket` is ready for `events` (WL_SOCKET_*, or 0), or the
// monotonic clock reaches `deadline`. Exits with the postmaster and obeys SIGTERM; a reload is left
// for handle_worker_signals(), so no setting changes under the caller. True if the socket is ready.
bool worker_wait(WaitFor reason, Micros deadline, pgsocket socket = PGINVALID_SOCKET,
                 int events = 0);

}  // namespace idgen
