#include "kinds/series/kind.h"

#include "generator/history/noted_lineage.h"
#include "kinds/series/calendar.h"
#include "kinds/series/counts.h"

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
    Option{"year_starts", TEXTOID, nullptr},
    Option{"max_value", INT8OID, nullptr},
};

YearStart read_year_start(const Definition& definition) {
    const std::optional<YearStart> start = definition.is_null("year_starts")
                                               ? YearStart{}
                                               : parse_year_start(definition.text("year_starts"));
    if (!start) {
        definition.refuse("year_starts", "Give a day that every year has, as MM-DD: 04-01.");
    }
    return *start;
}

class SeriesKind final : public DefinedKind {
  public:
    constexpr SeriesKind() : DefinedKind(Kind::kSeries, "series", kOptions) {}

    void check(const Definition& definition) const override { read_series_rules(definition); }

    void accept(Definition& definition, const Definition* earlier, Oid counts) const override {
        const SeriesRules rules = read_series_rules(definition);
        const YearStart start = rules.year_start;
        if (earlier != nullptr && read_year_start(*earlier) != start && has_counts(counts)) {
            definition.refuse("year_starts",
                              "It cannot change once a number is drawn. Create another series.");
        }
        definition.set(definition.option("year_starts"),
                       start == YearStart{}
                           ? Column()
                           : text_datum(psprintf("%02d-%02d", start.month, start.day)));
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
    const YearStart year_start = read_year_start(definition);
    if (const char* problem = format_problem(format, *period, year_start)) {
        definition.refuse("format", problem);
    }
    pg_tz* zone = find_time_zone(definition.text("time_zone"));
    if (zone == nullptr) {
        definition.refuse("time_zone", kTimeZoneRule);
    }
    const std::int64_t start = definition.whole("start", 0);
    const std::int64_t max_value =
        definition.is_null("max_value") ? INT64_MAX : definition.whole("max_value", start);
    return {format, format_facts(format), *period, year_start, zone, start, max_value};
}

void refuse_ambiguous_format(const Definition& definition) {
    // Whatever else is wrong with it is for the catalog to say.
    if (!definition.is_null("format") &&
        format_problem(definition.text("format"), Period::kNone) == nullptr) {
        if (const char* ambiguity = format_facts(definition.text("format")).ambiguity) {
            definition.refuse("format", ambiguity);
        }
    }
}

}  // namespace idgen
