#include "remote/providers/redis/inspection.h"

#include "server/text.h"

namespace idgen {
namespace {

// Empty if there is no such line.
std::string_view field(const char* lines, const char* name) {
    const char* start = psprintf("\n%s:", name);
    const char* found = strstr(psprintf("\n%s", lines), start);
    const char* value = found != nullptr ? found + strlen(start) : "";
    return {value, strcspn(value, "\r\n")};
}

}  // namespace

void RedisInspection::add_risk(bool is_present, const char* risk) {
    if (is_present) {
        strlcat(risks.data(), risks[0] != '\0' ? ", " : "", risks.size());
        strlcat(risks.data(), risk, risks.size());
    }
}

void RedisInspection::read_info(const char* info) {
    if (info == nullptr || field(info, "run_id").empty()) {
        has_refused = true;
        return;
    }
    is_replica = field(info, "role") == "slave";
    is_loading = field(info, "loading") == "1";
    // The present replication ID would not do: it also changes when a first replica attaches.
    run = hash_text(field(info, "run_id"));
    const std::string_view former_id = field(info, "master_replid2");
    promotion =
        former_id.find_first_not_of('0') != std::string_view::npos ? hash_text(former_id) : 0;

    add_risk(field(info, "aof_enabled") != "1", "appendonly is off");
    // The other policies evict only keys that expire, which ours never do.
    add_risk(
        field(info, "maxmemory_policy").starts_with("allkeys") && field(info, "maxmemory") != "0",
        "maxmemory-policy may evict any key");
    add_risk(field(info, "cluster_enabled") == "1", "it is a Cluster node, which can fail over");
}

void RedisInspection::read_settings(const char* settings) {
    if (settings == nullptr || field(settings, "appendfsync").empty()) {
        has_refused = true;
        return;
    }
    add_risk(field(settings, "appendfsync") != "always", "appendfsync is not always");
    add_risk(field(settings, "no-appendfsync-on-rewrite") == "yes",
             "no-appendfsync-on-rewrite is on");
}

}  // namespace idgen
