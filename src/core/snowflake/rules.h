// A Snowflake generator's definition and shared state.
#pragma once

#include "core/snowflake/layout.h"

namespace idgen {

enum class OnRollback { kOffset, kWait, kTag, kError };

struct SnowflakeRules {
    Layout layout;  // sorts by time, and has a sequence
    OnRollback on_rollback = OnRollback::kOffset;
    Micros max_wait = 0;
    Tick max_drift = 0;
    Tick reserve_ahead = 0;
    bool spread = false;

    // A cached generator's ring is the run of ticks between the cursor and the mark, so it takes no
    // memory. A plain generator is one with no ring that never uses an old tick.
    Tick ring_size = 0;
    double refill_below = 0.5;
    Micros refresh_after = 0;

    // The largest lead that an ordinary mark has over the clock.
    [[nodiscard]] Tick ordinary_lead() const { return reserve_ahead + max_drift + 1; }
};

// Beside the generator's Supply, and under the same lock.
struct SnowflakeState {
    Tick clock = 0;                 // the reading of the last draw
    Tick offset = 0;                // the part of the lead that does not count toward max_drift
    Tick max_drift = 0;             // under which the rest of the lead was borrowed
    std::uint64_t resumptions = 0;  // of the Supply, when its cursor was last judged
    bool in_rollback = false;

    Tick span = 0;  // how far the last mark was set beyond the tick that needed it
    Micros marked_at = 0;
    Id refill_at = 0;  // the ID whose draw reserves the next mark

    std::int64_t rollbacks = 0;
    std::int64_t waits = 0;
};

// A node number, and the times that this server may put in IDs under it.
struct NodeLease {
    std::int64_t number = 0;
    Micros after = INT64_MIN;   // an earlier holder may have used any time up to this
    Micros before = INT64_MAX;  // a later holder may use any time above this
};

}  // namespace idgen
