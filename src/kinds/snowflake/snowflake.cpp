#include "kinds/snowflake/snowflake.h"

#include "core/snowflake/mark.h"
#include "generator/counter/ring_generator.h"
#include "kinds/snowflake/kind.h"
#include "server/steady_clock.h"

namespace idgen {
namespace {

void check_target(const Snowflake& generator, Id past, bool force) {
    constexpr const char* kLayoutHint =
        "The ID probably has another layout or epoch. Create a generator with that layout";
    const Layout& layout = generator.rules.layout;
    if (past >= layout.max_id() || layout.time.get(past) == layout.time.max()) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("the layout of %s has no room above %lld", describe(generator.object),
                       static_cast<long long>(past)),
                errhint("%s.", kLayoutHint));
    }
    const Micros time = layout.start_of(layout.time.get(past));
    if (!force && time > steady_clock() + kDay) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("ID %lld is more than a day ahead of the clock for %s",
                       static_cast<long long>(past), describe(generator.object)),
                errdetail("In the generator's layout, its time is %s.", describe_instant(time)),
                errhint("%s, or pass force => true.", kLayoutHint));
    }
}

}  // namespace

void Snowflake::load(const Definition& definition) {
    rules = read_snowflake_rules(definition);
    // USAGE allows nextval() on the counter. If that took the cursor to the mark, anybody could
    // push the generator years ahead, one reserve_ahead at a time.
    counter_slack = rules.layout.last_of(0, 0);
}

void Snowflake::move_past(Id past, bool force) {
    // An ID that the generator has already passed is harmless, however far ahead it is.
    if (past > state->supply.cursor.load()) {
        check_target(*this, past, force);
    }
    const Id reserved = with_lock(*state, [&] {
        ClockPolicy(state->supply, state->snowflake, rules, steady_clock()).skip_past(past);
        return state->supply.reserved;
    });
    if (past > reserved) {
        move_mark(past);
    }
}

void Snowflake::move_mark(Id needed) {
    const Micros now = steady_clock();
    const std::optional<Mark> mark = with_lock(
        *state, [&] { return plan_mark(state->supply, state->snowflake, rules, needed, now); });
    if (mark) {
        raise_counter(mark->counter, [&](Lsn lsn) {
            publish_mark(state->supply, state->snowflake, *mark, lsn, now);
        });
    }
}

}  // namespace idgen
