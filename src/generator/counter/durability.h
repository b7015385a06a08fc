// Waiting until a reservation would survive a crash or a failover.
#pragma once

#include "core/supply/supply.h"
#include "server/pg.h"

namespace idgen {

// Returns once the log is flushed up to `lsn` and, if this connection's commit would wait for a
// standby, the standby has it. The caller holds neither an LWLock nor a reservation lock.
void await_durable(Lsn lsn);

}  // namespace idgen
