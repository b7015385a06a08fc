// The address of a registry in ZooKeeper.
#pragma once

#include <optional>
#include <string_view>

#include "core/pure.h"

namespace idgen::registry {

inline constexpr std::string_view kZooKeeperScheme = "zookeeper://";

struct ZooKeeperAddress {
    std::string_view hosts;  // "host:port,host:port"
    std::string_view path;   // "/a/b"
};

// Takes "zookeeper://host:port,.../path".
std::optional<ZooKeeperAddress> parse_zookeeper_address(std::string_view uri);

}  // namespace idgen::registry
