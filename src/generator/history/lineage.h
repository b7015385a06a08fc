// Where this server's WAL comes from. When that changes, some of the WAL may have been lost: after
// a promotion, a point-in-time recovery, or a start from a base backup.
#pragma once

#include "server/pg.h"

namespace idgen {

// Small enough to store with whatever has to notice a change.
struct Lineage {
    std::uint64_t backup;  // stands for the base backup that the server last started from, or is 0
    TimeLineID timeline;
};

// Not for a standby, whose own differs from that of the data which it replays.
Lineage present_lineage();

// What has happened to this server since some earlier moment.
struct LineageChange {
    enum Cause { kNone, kPromotion, kBaseBackup, kPointInTime };

    Cause cause = kNone;
    // How often WAL may have been lost: once for each timeline number passed.
    std::uint32_t count = 0;
};

// Since it had this lineage, or since it wrote at this position. On a standby, nothing has.
LineageChange change_since(Lineage earlier);
LineageChange change_since(XLogRecPtr position);

}  // namespace idgen
