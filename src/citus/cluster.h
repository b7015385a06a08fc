// This server's place in a Citus cluster. Nothing here needs Citus to be installed.
#pragma once

#include "server/pg.h"

namespace idgen::citus {

// The foreign server that idgen.distribute() creates, and its wrapper. Citus puts that server on
// every node, where it marks the database as distributed, and stands for the coordinator.
inline constexpr const char* kServer = "idgen_citus";

// 0 on the coordinator, and nothing in a database without Citus. A standby has its primary's.
std::optional<std::int32_t> local_group();

inline bool is_worker() {
    return local_group().value_or(0) != 0;
}

// Has idgen.distribute() been called?
bool is_distributed();

bool has_workers();

// Has another node of Citus made this connection?
bool is_internal_connection();

// For a server of group 0. It is then either alone or a worker, and Citus keeps no sign of which.
bool lacks_metadata();

// A distributed or reference table, whose rows are in shards.
bool is_citus_table(Oid table);

// The superuser as whom Citus' nodes connect to each other for work of their own.
Oid extension_owner();

// Runs a query as that superuser, on what is committed now. Returns its first row as text, with
// nullptr for NULL, or nothing if it has none.
std::span<const char*> first_row(const char* query);

}  // namespace idgen::citus
