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

}  // namespace idgen::registry
