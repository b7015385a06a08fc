// Where an etcd cluster is, and how to be let in. It points into the text that it was read from.
#pragma once

#include "remote/providers/etcd/http.h"
#include "server/pg.h"

namespace idgen::etcd {

inline constexpr int kMaxMembers = 16;

struct Cluster {
    std::array<std::string_view, kMaxMembers> members{};  // "host:port"
    int member_count = 0;
    bool is_tls = false;
    TlsFiles files;
    const char* user = nullptr;
    const char* password = "";
    // If true, a cluster that does not check the password must not be used.
    bool needs_password = false;
};

// Reads a list such as "a:2379, b:2379" or "https://a:2379,https://b:2379". Returns the rule that
// it breaks, or nullptr.
const char* parse_endpoints(std::string_view list, Cluster& cluster);

inline constexpr const char* kScheme = "etcd://";
inline constexpr const char* kTlsScheme = "etcds://";

// etcd://user:password@a:2379,b:2379/prefix?name=value&...
struct RegistryAddress {
    Cluster cluster;
    const char* prefix = nullptr;
    const char* password_file = nullptr;
};

// Allocates in the current memory context. Returns the rule that `uri` breaks, or nullptr.
const char* parse_registry_address(std::string_view uri, RegistryAddress& address);

}  // namespace idgen::etcd
