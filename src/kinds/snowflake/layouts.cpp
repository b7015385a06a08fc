#include "kinds/snowflake/layouts.h"

#include "core/snowflake/layout_parser.h"
#include "server/clock.h"
#include "server/datum.h"

namespace idgen {

Layout read_layout(std::string_view text) {
    const ParsedLayout parsed = parse_layout(text);
    if (parsed.problem != nullptr) {
        const bool names_item = !parsed.item.empty() && parsed.item != text;
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("invalid Snowflake layout: \"%s\"", printable(text)),
                names_item ? errdetail("At \"%s\": %s", printable(parsed.item), parsed.problem)
                           : errdetail_internal("%s", parsed.problem));
    }
    return parsed.layout;
}

void require_fit(const char* what, std::int64_t value, std::int64_t max) {
    if (value < 0 || value > max) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("%s %lld does not fit the layout", what, static_cast<long long>(value)),
                errdetail("It must be between 0 and %lld.", static_cast<long long>(max)));
    }
}

Tick tick_of(const Layout& layout, Micros instant) {
    if (instant < layout.epoch || instant >= layout.expiry()) {
        ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                errmsg("time %s does not fit the layout", describe_instant(instant)),
                errdetail("The layout begins at %s and ends before %s.",
                          describe_instant(layout.epoch), describe_instant(layout.expiry())));
    }
    return layout.tick_at(instant);
}

}  // namespace idgen
