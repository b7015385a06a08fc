// A backend's side of the registry. All of this is for use while is_configured().
#pragma once

#include "core/snowflake/rules.h"
#include "server/pg.h"

namespace idgen::registry {

// Waits for a lease whose horizon is above `time`. If the clock or the lease has changed, it may
// return one with a lower horizon, and the caller must then compute its time again.
NodeLease await_lease(Micros time = INT64_MIN);

// Notes a time that is about to be handed out in an ID. False if the lease no longer covers it.
bool use_time(std::int64_t number, Micros time);

// Never waits or fails.
std::optional<std::int64_t> peek_number();

// One caller's wait for the worker, which can be cancelled.
class WorkerWait {
  public:
    WorkerWait();

    // Starts or wakes the worker, and sleeps briefly. False once idgen.registry_timeout has passed.
    bool pause();

  private:
    Micros began_;
    std::optional<Micros> no_slot_since_;
};

}  // namespace idgen::registry
