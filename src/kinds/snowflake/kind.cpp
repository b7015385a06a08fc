#include "kinds/snowflake/kind.h"

#include "core/ascii.h"
#include "core/snowflake/mark.h"
#include "generator/binding/call_site.h"
#include "generator/counter/counter.h"
#include "generator/counter/ring_generator.h"
#include "kinds/snowflake/layouts.h"
#include "kinds/snowflake/snowflake.h"
#include "server/steady_clock.h"

namespace idgen {
namespace {

bool is_same_layout(Datum a, Datum b) {
    return read_layout(bytes_of(a)) == read_layout(bytes_of(b));
}

constexpr std::array kOptions = {
    Option{"layout", TEXTOID, "default", Option::kNever, is_same_layout},
    Option{"on_clock_rollback", TEXTOID, "offset"},
    Option{"max_wait", INTERVALOID, "5 s"},
    Option{"max_drift", INTERVALOID, nullptr},
    Option{"reserve_ahead", INTERVALOID, "1 s"},
    Option{"spread", BOOLOID, "true"},
    Option{"cached", BOOLOID, "false"},
    Option{"ring_size", INT8OID, "8"},
    Option{"refill_below", FLOAT8OID, "0.5"},
    Option{"refresh_after", INTERVALOID, "2 s"},
    Option{"description", TEXTOID, nullptr},
    Option{"failover_gap", INTERVALOID, nullptr},
};

constexpr Micros kCentury = 36525 * kDay;
constexpr Tick kMaxRingSize = 1 << 20;

OnRollback read_policy(const Definition& definition) {
    static constexpr std::array<std::string_view, 4> kNames = {"offset", "wait", "tag", "error"};
    const std::string_view name = trim(definition.text("on_clock_rollback"));
    for (std::size_t i = 0; i < kNames.size(); ++i) {
        if (equals_in_any_case(name, kNames[i])) {
            return static_cast<OnRollback>(i);
        }
    }
    definition.refuse("on_clock_rollback", "The policies are offset, wait, tag and error.");
}

class SnowflakeKind final : public GeneratorKind {
  public:
    constexpr SnowflakeKind() : GeneratorKind(Kind::kSnowflake, "snowflakes", kOptions) {}

    [[nodiscard]] Generator* allocate() const override { return allocate_generator<Snowflake>(); }

    void check(const Definition& definition) const override { (void)gap(definition); }

    // What the earlier rules reserved must not look like a step of the clock after a restart.
    void accept(Definition& definition, const Definition* earlier, Oid counter) const override {
        const SnowflakeRules rules = read_snowflake_rules(definition);
        const Tick clock = rules.layout.tick_at(steady_clock());
        const Id mark = read_counter(counter).value();
        if (earlier != nullptr && looks_like_clock_rollback(rules, mark, clock) &&
            !looks_like_clock_rollback(read_snowflake_rules(*earlier), mark, clock)) {
            raise_idle_counter(counter, mark + 1);
        }
    }

    // A cached generator runs further ahead of the clock, and faster.
    [[nodiscard]] Gap gap(const Definition& definition) const override {
        const SnowflakeRules rules = read_snowflake_rules(definition);
        const Micros usual = rules.ring_size > 0 ? 10 * kMinute : 10 * kSecond;
        return Gap::of_time(rules, definition.is_null("failover_gap")
                                       ? usual
                                       : definition.duration("failover_gap", kCentury));
    }

    [[nodiscard]] Micros time_of_day() const override { return steady_clock(); }

    // The mark is above the next ID, so only a draw tells.
    [[nodiscard]] Id passed_id(std::string_view name) const override {
        return draw_snowflake(find_generator({id, name}));
    }

    [[nodiscard]] bool is_asked(const Definition& /*definition*/,
                                SkipRequest request) const override {
        return DatumGetBool(DirectFunctionCall2(interval_gt, request.duration, interval_datum(0)));
    }

    // The last ID of the tick that is the duration after the mark or the clock.
    [[nodiscard]] SkipTarget skip_target(const Definition& definition, Id counter,
                                         SkipRequest request) const override {
        const Layout layout = read_snowflake_rules(definition).layout;
        const Micros now = steady_clock();
        if (now >= layout.expiry()) {
            return {};
        }
        require_fit("ID", std::max<Id>(counter, 0), layout.max_id());
        const Parts mark = layout.decode(std::max<Id>(counter, 0));
        const Micros from = std::max(layout.start_of(mark.tick), now);
        const Micros target = from_timestamp(DatumGetTimestampTz(DirectFunctionCall2(
            timestamptz_pl_interval, TimestampTzGetDatum(to_timestamp(from)), request.duration)));
        if (target >= layout.expiry()) {
            ereport(ERROR, errcode(ERRCODE_DATETIME_FIELD_OVERFLOW),
                    errmsg("cannot skip %s ahead by %s", describe(definition.object()),
                           DatumGetCString(DirectFunctionCall1(interval_out, request.duration))),
                    errdetail("Its layout ends at %s.", describe_instant(layout.expiry())));
        }
        return {layout.last_of(mark.rollbacks, tick_of(layout, target))};
    }
};

constexpr SnowflakeKind kSnowflakeKind;

}  // namespace

IDGEN_FUNCTION(idgen_same_layout) {
    PG_RETURN_BOOL(is_same_layout(PG_GETARG_DATUM(0), PG_GETARG_DATUM(1)));
}

const GeneratorKind& snowflake_kind() {
    return kSnowflakeKind;
}

SnowflakeRules read_snowflake_rules(const Definition& definition) {
    SnowflakeRules rules;
    rules.layout = read_layout(definition.text("layout"));
    if (!rules.layout.sorts_by_time()) {
        definition.refuse("layout", "To generate, time must be the highest field after rollbacks.");
    }
    if (!rules.layout.sequence.exists()) {
        definition.refuse("layout", "To generate, a layout needs a sequence field.");
    }
    rules.on_rollback = read_policy(definition);
    if (rules.on_rollback == OnRollback::kTag && !rules.layout.rollbacks.exists()) {
        definition.refuse("on_clock_rollback",
                          "This policy needs a layout with a rollbacks field, such as tagged.");
    }
    rules.max_wait = definition.duration("max_wait", kCentury);
    // A shorter mark could be passed before it is written.
    const Micros reserve_ahead = std::max(definition.duration("reserve_ahead", kDay), kMillisecond);
    rules.spread = definition.boolean("spread");

    const Tick ring_size = definition.whole("ring_size", 1, kMaxRingSize);
    const double refill_below = definition.fraction("refill_below");
    const Micros refresh_after = definition.duration("refresh_after", kCentury);
    Micros max_drift = kSecond;
    if (definition.boolean("cached")) {
        rules.ring_size = ring_size;
        rules.refill_below = refill_below;
        rules.refresh_after = refresh_after;
        max_drift = kDay;
    }
    if (!definition.is_null("max_drift")) {
        max_drift = definition.duration("max_drift", kCentury);
    }
    rules.max_drift = max_drift / rules.layout.tick;
    rules.reserve_ahead = (reserve_ahead + rules.layout.tick - 1) / rules.layout.tick;
    return rules;
}

}  // namespace idgen
