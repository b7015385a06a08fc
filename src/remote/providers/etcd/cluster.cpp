#include "remote/providers/etcd/cluster.h"

#include "core/ascii.h"
#include "core/registry/address.h"
#include "remote/libpq.h"
#include "server/text.h"

namespace idgen::etcd {
namespace {

// `prefix` is in lower case.
bool remove_prefix(std::string_view& text, std::string_view prefix) {
    const bool is_there = equals_in_any_case(text.substr(0, prefix.size()), prefix);
    text.remove_prefix(is_there ? prefix.size() : 0);
    return is_there;
}

const char** place_of(std::string_view keyword, RegistryAddress& address) {
    Cluster& cluster = address.cluster;
    return keyword == "user"          ? &cluster.user
           : keyword == "password"    ? &cluster.password
           : keyword == "passfile"    ? &address.password_file
           : keyword == "sslrootcert" ? &cluster.files.root_certificate
           : keyword == "sslcert"     ? &cluster.files.certificate
           : keyword == "sslkey"      ? &cluster.files.key
                                      : nullptr;
}

// These parts of the URI have the form and the names of a hub's, so libpq decodes them.
bool parse_parameters(std::string_view login, std::string_view query, RegistryAddress& address) {
    const std::span<const PQconninfoOption> options =
        parse_conninfo(psprintf("postgresql://%s/%s", c_string(login), c_string(query)));
    for (const PQconninfoOption& option : options) {
        if (option.val != nullptr) {
            const char** place = place_of(option.keyword, address);
            if (place == nullptr) {
                return false;
            }
            *place = option.val;
        }
    }
    return !options.empty();
}

}  // namespace

const char* parse_endpoints(std::string_view list, Cluster& cluster) {
    constexpr const char* kForm = "It must be a list of host:port, as in a:2379,b:2379.";
    bool is_plain = false;
    while (!list.empty()) {
        const std::size_t end = std::min(list.find(','), list.size());
        std::string_view member = trim(list.substr(0, end));
        list.remove_prefix(std::min(end + 1, list.size()));
        if (member.empty()) {
            continue;
        }
        if (remove_prefix(member, "https://")) {
            cluster.is_tls = true;
        } else {
            is_plain |= remove_prefix(member, "http://");
        }
        member.remove_suffix(member.ends_with('/') ? 1 : 0);
        if (registry::split_host_and_port(member).port == 0) {
            return kForm;
        }
        if (cluster.member_count == kMaxMembers) {
            return "It must name at most 16 members.";
        }
        cluster.members[cluster.member_count++] = member;
    }
    if (is_plain && cluster.is_tls) {
        return "It must not mix http and https.";
    }
    return cluster.member_count > 0 ? nullptr : kForm;
}

const char* parse_registry_address(std::string_view uri, RegistryAddress& address) {
    Cluster& cluster = address.cluster;
    cluster.is_tls = remove_prefix(uri, kTlsScheme);
    if (!cluster.is_tls) {
        remove_prefix(uri, kScheme);
    }
    const std::size_t at = uri.substr(0, uri.find('/')).find('@');
    const std::string_view login = uri.substr(0, at == std::string_view::npos ? 0 : at + 1);
    uri.remove_prefix(login.size());
    const std::size_t query = std::min(uri.find('?'), uri.size());

    const auto parts = registry::parse_cluster_address("", uri.substr(0, query));
    if (!parts || !parse_parameters(login, uri.substr(query), address)) {
        return "The form for etcd is etcd://user@host:port,host:port/prefix?name=value, with the "
               "names password, passfile, sslrootcert, sslcert and sslkey.";
    }
    if (cluster.user == nullptr && (cluster.password[0] != '\0' || address.password_file)) {
        return "A password needs a user.";
    }
    cluster.is_tls |= cluster.files.has_any();
    address.prefix = c_string(parts->path);
    return parse_endpoints(c_string(parts->hosts), cluster);
}

}  // namespace idgen::etcd
