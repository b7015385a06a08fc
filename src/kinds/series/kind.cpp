#include "kinds/series/kind.h"

#include "generator/history/noted_lineage.h"
#include "kinds/series/calendar.h"

namespace idgen {
namespace {

bool is_same_period(Datum a, Datum b) {
    return parse_period(bytes_of(a)) == parse_period(bytes_of(b));
}

constexpr std::array kOptions = {
    Option{"format", TEXTOID, nullptr},
    Option{"period", TEXTOID, nullptr, Option::kNever, is_same_period},
    Option{"time_zone", TEXTOID, "UTC"},
    Option{"start", INT8OID, "1", Option::kOnRestore},
    Option{"description", TEXTOID, nullptr},
    Option{"lineage", TEXTOID, nullptr, Option::kByServer},
};

class SeriesKind final : public DefinedKind {
  public:
    constexpr SeriesKind() : DefinedKind(Kind::kSeries, "series", kOptions) {}

    void check(const Definition& definition) const override { read_series_rules(definition); }

    void accept(Definition& definition, const Definition* /*earlier*/,
                Oid /*counts*/) const override {
        const SeriesRules rules = read_series_rules(definition);
        definition.set(definition.option("period"), rules.period == Period::kNone
                                                        ? Column()
                                                        : text_datum(period_name(rules.period)));
        definition.set(definition.option("time_zone"),
                       text_datum(pg_get_timezone_name(rules.zone)));
        note_lineage(definition);
    }
};

constexpr SeriesKind kSeriesKind;

}  // namespace

const DefinedKind& series_kind() {
    return kSeriesKind;
}

SeriesRules read_series_rules(const Definition& definition) {
    const std::optional<Period> period =
        definition.is_null("period") ? Period::kNone : parse_period(definition.text("period"));
    if (!period) {
        definition.refuse("period", "It must be none, year, month or day.");
    }
    const std::string_view format =
        definition.is_null("format") ? default_format(*period) : definition.text("format");
    if (const char* problem = format_problem(format, *period)) {
        definition.refuse("format", problem);
    }
    pg_tz* zone = find_time_zone(definition.text("time_zone"));
    if (zone == nullptr) {
        definition.refuse("time_zone", kTimeZoneRule);
    }
    return {format, *period, zone, definition.whole("start", 0)};
}

}  // namespace idgen
