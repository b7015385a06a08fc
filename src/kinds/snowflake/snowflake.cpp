#include "kinds/snowflake/snowflake.h"

#include "core/ascii.h"
#include "core/snowflake/mark.h"
#include "generator/counter.h"
#include "generator/durability.h"
#include "kinds/snowflake/layouts.h"
#include "server/clock.h"

namespace idgen {
namespace {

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

}  // namespace

GeneratorClass snowflake_class{
    Kind::kSnowflake, allocate_generator<Snowflake>,
    [](Generator& generator, const Definition* definition) {
        const SnowflakeRules rules = read_snowflake_rules(definition);
        static_cast<Snowflake&>(generator).rules = rules;
        // USAGE allows nextval() on the counter. If that took the cursor to the mark, anybody could
        // push the generator years ahead, one reserve_ahead at a time.
        generator.counter_slack = rules.layout.last_of(0, 0);
    },
    [](Generator& generator) { static_cast<Snowflake&>(generator).window = {}; }};

SnowflakeRules read_snowflake_rules(const Definition* definition) {
    SnowflakeRules rules;
    rules.layout = read_layout(definition != nullptr ? definition->text("layout") : kBuiltInLayout);
    rules.spread = true;
    Micros max_drift = kSecond;
    Micros reserve_ahead = kSecond;

    if (definition != nullptr) {
        if (!rules.layout.sorts_by_time()) {
            definition->refuse("layout",
                               "To generate, time must be the highest field after rollbacks.");
        }
        if (!rules.layout.sequence.exists()) {
            definition->refuse("layout", "To generate, a layout needs a sequence field.");
        }
        rules.on_rollback = read_policy(*definition);
        if (rules.on_rollback == OnRollback::kTag && !rules.layout.rollbacks.exists()) {
            definition->refuse(
                "on_clock_rollback",
                "This policy needs a layout with a rollbacks field, such as tagged.");
        }
        rules.max_wait = definition->duration("max_wait", kCentury);
        // A shorter mark could be passed before it is written.
        reserve_ahead = std::max(definition->duration("reserve_ahead", kDay), kMillisecond);
        rules.spread = definition->boolean("spread");

        const Tick ring_size = definition->whole("ring_size", 1, kMaxRingSize);
        const double refill_below = definition->fraction("refill_below");
        const Micros refresh_after = definition->duration("refresh_after", kCentury);
        if (definition->boolean("cached")) {
            rules.ring_size = ring_size;
            rules.refill_below = refill_below;
            rules.refresh_after = refresh_after;
            max_drift = kDay;
        }
        if (!definition->is_null("max_drift")) {
            max_drift = definition->duration("max_drift", kCentury);
        }
    }
    rules.max_drift = max_drift / rules.layout.tick;
    rules.reserve_ahead = (reserve_ahead + rules.layout.tick - 1) / rules.layout.tick;
    return rules;
}

void move_mark(Snowflake& generator, Id needed) {
    SharedState& state = *generator.state;
    const Micros now = wall_clock();
    const std::optional<Mark> mark = with_lock(state, [&] {
        return plan_mark(state.supply, state.snowflake, generator.rules, needed, now);
    });
    if (mark) {
        const Lsn lsn = write_counter(generator.key.counter, mark->counter);
        with_lock(state, [&] { publish_mark(state.supply, state.snowflake, *mark, lsn, now); });
        flush_in_background(lsn);
    }
}

}  // namespace idgen
