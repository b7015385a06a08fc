#include "generator/counter/durability.h"

#include "generator/counter/reservation.h"
#include "server/wait.h"

namespace idgen {
namespace {

// Not SyncRepWaitForLSN(): it is made for a transaction that has already committed, so it turns a
// cancel or a timeout into success.
void await_standby(Lsn lsn) {
    static std::array<Lsn, NUM_SYNC_REP_WAIT_MODE> acknowledged{};

    if (!SyncRepRequested()) {
        return;
    }
    // Under remote_apply a flush is enough: a standby replays all that it has before promotion, and
    // it reports replay promptly only for commit records.
    const int mode = synchronous_commit == SYNCHRONOUS_COMMIT_REMOTE_WRITE ? SYNC_REP_WAIT_WRITE
                                                                           : SYNC_REP_WAIT_FLUSH;
    for (Backoff backoff; acknowledged[mode] < lsn && sync_standbys_defined();) {
        LWLockAcquire(SyncRepLock, LW_SHARED);
        acknowledged[mode] = WalSndCtl->lsn[mode];
        LWLockRelease(SyncRepLock);
        if (acknowledged[mode] < lsn) {
            backoff.nap(WaitFor::kStandby);
        }
    }
}

}  // namespace

void await_durable(Lsn lsn) {
    Assert(!is_reserving() && !holds_lwlock());
    XLogFlush(lsn);
    await_standby(lsn);
}

}  // namespace idgen
