#include "remote/worker.h"

#include "server/clock.h"

namespace idgen {

bool WorkerControl::start_or_wake(const WorkerKind& kind) {
    // If a worker has not attached after this long, we assume that it died while starting.
    constexpr Micros kStartTimeout = kSecond;

    // If the worker has just left, this wakes another process for nothing, which is harmless.
    if (PGPROC* process = process_.load()) {
        SetLatch(&process->procLatch);
        return true;
    }
    const Micros now = monotonic_clock();
    Micros last = requested_at_.load();
    if ((last != 0 && now - last < kStartTimeout) ||
        !requested_at_.compare_exchange_strong(last, now)) {
        return true;
    }

    BackgroundWorker worker{};
    worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
    worker.bgw_start_time = BgWorkerStart_ConsistentState;
    worker.bgw_restart_time = BGW_NEVER_RESTART;
    strlcpy(worker.bgw_library_name, "$libdir/pg_idgen", sizeof(worker.bgw_library_name));
    strlcpy(worker.bgw_function_name, kind.function, sizeof(worker.bgw_function_name));
    strlcpy(worker.bgw_name, kind.name, sizeof(worker.bgw_name));
    strlcpy(worker.bgw_type, kind.name, sizeof(worker.bgw_type));
    if (!RegisterDynamicBackgroundWorker(&worker, nullptr)) {
        requested_at_.store(0);
        return false;
    }
    return true;
}

bool WorkerControl::attach() {
    Assert(IsBackgroundWorker);
    // Not on_shmem_exit(): by then the memory that holds this object is unmapped.
    before_shmem_exit(detach, PointerGetDatum(this));
    PGPROC* nobody = nullptr;
    return process_.compare_exchange_strong(nobody, MyProc);
}

void WorkerControl::detach(int /*code*/, Datum control) {
    auto* self = reinterpret_cast<WorkerControl*>(DatumGetPointer(control));
    if (self->process_.load() == MyProc) {
        self->requested_at_.store(0);
        self->process_.store(nullptr);
    }
}

void report_no_worker_slot(const WorkerKind& kind) {
    ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
            errmsg("could not start background worker \"%s\": no slot is free", kind.name),
            errhint("Raise max_worker_processes."));
}

void set_up_worker() {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    pqsignal(SIGTERM, die);
    // There is no query to cancel.
    pqsignal(SIGINT, SIG_IGN);
    BackgroundWorkerUnblockSignals();
    // No database, so no DROP DATABASE is held up. This only lets pg_stat_activity show the worker
    // and pg_terminate_backend() reach it.
    BackgroundWorkerInitializeConnection(nullptr, nullptr, 0);
    MemoryContextSwitchTo(TopMemoryContext);
}

bool handle_worker_signals() {
    CHECK_FOR_INTERRUPTS();
    if (ConfigReloadPending == 0) {
        return false;
    }
    ConfigReloadPending = 0;
    ProcessConfigFile(PGC_SIGHUP);
    return true;
}

bool worker_wait(WaitFor reason, Micros deadline, pgsocket socket, int events) {
    Assert(!holds_lwlock());
    const Micros left = std::clamp<Micros>(deadline - monotonic_clock(), 0, kMinute);
    const int happened =
        WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | events, socket,
                          (left + kMillisecond - 1) / kMillisecond, wait_event(reason));
    if ((happened & WL_LATCH_SET) != 0) {
        ResetLatch(MyLatch);
    }
    CHECK_FOR_INTERRUPTS();
    return (happened & events) != 0;
}

}  // namespace idgen
