// Background workers that start on demand, and connect to no database.
//
// The postmaster never restarts one. Whoever waits for a worker summons it again on every round of
// the wait, which brings back one that was terminated.
#pragma once

#include "server/wait.h"

namespace idgen {

struct WorkerKind {
    const char* name;      // its backend_type in pg_stat_activity
    const char* function;  // extern "C" PGDLLEXPORT void function(Datum), in the base library
};

// The place of a server's one worker of some kind. It lives in shared memory, and needs no lock.
//
// Its atomics are sequentially consistent. A caller posts a request and then looks at the seat, and
// a new worker takes the seat and then looks for requests, so one of them sees the other.
class WorkerSeat {
  public:
    // Wakes the worker, or has one started, and does not wait. False if no slot is free.
    [[nodiscard]] bool summon(const WorkerKind& kind);

    [[nodiscard]] bool is_taken() const { return occupant_.load() != nullptr; }

    // For a new worker. False if another has the seat: this one should return. The seat is left
    // when the process exits, after every before_shmem_exit() callback that it adds later has run.
    [[nodiscard]] bool take();

  private:
    static void leave(int code, Datum seat);

    std::atomic<PGPROC*> occupant_{nullptr};
    std::atomic<Micros> summoned_at_{0};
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
