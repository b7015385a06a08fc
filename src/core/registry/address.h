// The address of a registry that runs on several hosts, and keeps its records under a path.
#pragma once

#include <optional>
#include <string_view>

#include "core/pure.h"

namespace idgen::registry {

struct ClusterAddress {
    std::string_view hosts;  // "host:port,host:port"
    std::string_view path;   // "/a/b"
};

// Takes `scheme`, which ends with "://", and then "host:port,.../path".
std::optional<ClusterAddress> parse_cluster_address(std::string_view scheme, std::string_view uri);

struct HostAndPort {
    std::string_view host;  // without the brackets around an IPv6 address
    int port = 0;           // 0 if the text is not valid
};

// Takes one item of ClusterAddress::hosts.
HostAndPort split_host_and_port(std::string_view text);

}  // namespace idgen::registry
