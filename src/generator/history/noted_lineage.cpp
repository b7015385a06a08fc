#include "generator/history/noted_lineage.h"

#include "core/ascii.h"
#include "generator/history/lineage.h"

namespace idgen {
namespace {

// The option is "CLUSTER/TIMELINE/BACKUP".
const char* cluster_prefix() {
    return psprintf("%s/", decimal(static_cast<std::int64_t>(GetSystemIdentifier())));
}

// Nothing if it is another cluster's, or makes no sense.
std::optional<Server> read_lineage(std::string_view text) {
    const std::string_view prefix = cluster_prefix();
    const std::size_t slash = text.find('/', prefix.size());
    if (!text.starts_with(prefix) || slash == std::string_view::npos) {
        return std::nullopt;
    }
    const auto timeline =
        parse_integer(text.substr(prefix.size(), slash - prefix.size()), 1, UINT32_MAX);
    const auto backup = parse_integer(text.substr(slash + 1));
    if (!timeline || !backup) {
        return std::nullopt;
    }
    return Server{0, 0, static_cast<std::uint64_t>(*backup), static_cast<TimeLineID>(*timeline)};
}

}  // namespace

void note_lineage(Definition& definition) {
    if (definition.is_null("lineage") || !read_lineage(definition.text("lineage"))) {
        const Server present = present_server();
        definition.set(definition.option("lineage"),
                       text_datum(psprintf("%s%u/%s", cluster_prefix(), present.timeline,
                                           decimal(static_cast<std::int64_t>(present.backup)))));
    }
}

// pg_upgrade and a schema-only restore bring another cluster's value without the catalog's trigger.
// We do not know when that was, so everything since this cluster's creation counts.
IDGEN_FUNCTION(idgen_series_may_have_lost_wal) {
    const std::optional<Server> noted =
        PG_ARGISNULL(0) ? std::nullopt : read_lineage(bytes_of(PG_GETARG_DATUM(0)));
    PG_RETURN_BOOL(!RecoveryInProgress() &&
                   count_takeovers(noted.value_or(Server{0, 0, 0, 1}), present_server()) > 0);
}

}  // namespace idgen
