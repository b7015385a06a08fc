// The file in the data directory from which a sticky holder starts while its registry is down.
#pragma once

#include "core/registry/record.h"
#include "server/pg.h"

namespace idgen::registry {

inline constexpr const char* kLocalRecordFile = "pg_idgen.node";

std::optional<LocalRecord> read_local_record();

// Atomic and durable. False if it failed, which has been logged.
bool write_local_record(const LocalRecord& local);
void remove_local_record();

// Differs for another registry, and in a copy of the data directory.
std::int64_t local_origin(const char* address);

// Identifies this data directory and this boot of the machine. Two servers with the same value
// cannot be running at the same time.
std::int64_t local_place();

}  // namespace idgen::registry
