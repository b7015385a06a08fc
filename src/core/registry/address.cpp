#include "core/registry/address.h"

#include <algorithm>

#include "core/ascii.h"

namespace idgen::registry {
namespace {

bool is_made_of(std::string_view text, std::string_view punctuation) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
        return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
               punctuation.find(c) != std::string_view::npos;
    });
}

bool is_host_and_port(std::string_view text) {
    return split_host_and_port(text).port != 0;
}

bool is_path_element(std::string_view text) {
    return is_made_of(text, "-_.") && text != "." && text != "..";
}

bool all_parts(std::string_view text, char separator, bool (*test)(std::string_view)) {
    for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
        if (!test(text.substr(0, end))) {
            return false;
        }
        text.remove_prefix(end + 1);
    }
    return test(text);
}

}  // namespace

HostAndPort split_host_and_port(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    std::string_view host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    }
    if (colon == std::string_view::npos || !is_made_of(host, "-_.:")) {
        return {};
    }
    return {host, static_cast<int>(parse_integer(text.substr(colon + 1), 1, 65535).value_or(0))};
}

std::optional<ClusterAddress> parse_cluster_address(std::string_view scheme, std::string_view uri) {
    if (!uri.starts_with(scheme)) {
        return std::nullopt;
    }
    uri.remove_prefix(scheme.size());
    if (uri.ends_with('/')) {
        uri.remove_suffix(1);
    }
    const std::size_t slash = uri.find('/');
    if (slash == std::string_view::npos) {
        return std::nullopt;
    }
    const ClusterAddress address{uri.substr(0, slash), uri.substr(slash)};
    if (!all_parts(address.hosts, ',', is_host_and_port) ||
        !all_parts(address.path.substr(1), '/', is_path_element)) {
        return std::nullopt;
    }
    return address;
}

}  // namespace idgen::registry
