// This server's node number: from its registry if it has one, or else the setting idgen.node_id, or
// else its group in a Citus cluster.
#pragma once

#include "core/snowflake/rules.h"
#include "server/pg.h"

namespace idgen {

void define_node_settings();

// The setting idgen.node_id, or nothing while it is unset. Refuses one that was dropped as bad.
std::optional<std::int64_t> configured_node_id();

// The same for a status view: a bad one counts as unset.
std::optional<std::int64_t> peek_configured_node_id();

// The number for a Snowflake draw. Called on the slow path of every draw, with no LWLock held.
NodeLease node_lease();

// For a Snowflake draw under this number. It records a number that is the server's or the
// database's, and refuses the 0 of a server that has lost the one recorded.
void check_node_number(std::atomic<std::int64_t>& checked, std::int64_t number);

// Returns once the lease may cover an ID with this time in it.
void extend_node_lease(Micros time);

// Notes that an ID with this number and time in it is about to be handed out. False if the lease
// has been lost meanwhile: the ID must then be thrown away.
[[nodiscard]] bool note_node_time(std::int64_t number, Micros time);

// The number for a status view, if there is one. Never waits or fails.
std::optional<std::int64_t> peek_node_id();

}  // namespace idgen
