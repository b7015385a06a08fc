// Whether a Redis can forget a write, and which Redis it is, from its own account.
#pragma once

#include "server/pg.h"

namespace idgen {

struct RedisInspection {
    // Each takes a reply as lines of "name:value", or nullptr if Redis refused the command.
    void read_info(const char* info);
    void read_settings(const char* settings);

    bool is_replica = false;
    bool is_loading = false;
    bool has_refused = false;
    std::array<char, 200> risks{};  // a list for a message
    // Hashes. The first is new at each start of Redis. The second is of the replication ID that it
    // had as a replica, and zero if it has not been promoted.
    std::uint64_t run = 0;
    std::uint64_t promotion = 0;

  private:
    void add_risk(bool is_present, const char* risk);
};

}  // namespace idgen
