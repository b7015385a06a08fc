// Moving a Snowflake generator above IDs that came from elsewhere.
#include "generator/binding.h"
#include "generator/durability.h"
#include "generator/lookup.h"
#include "kinds/snowflake/layouts.h"
#include "kinds/snowflake/snowflake.h"
#include "server/clock.h"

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
    if (!force && time > wall_clock() + kDay) {
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("ID %lld is more than a day ahead of the clock for %s",
                       static_cast<long long>(past), describe(generator.object)),
                errdetail("In the generator's layout, its time is %s.", describe_instant(time)),
                errhint("%s, or pass force => true.", kLayoutHint));
    }
}

}  // namespace

IDGEN_FUNCTION(snowflake_advance) {
    auto& generator = static_cast<Snowflake&>(
        find_generator(snowflake_class, bytes_of(required_argument(fcinfo, 0, "generator"))));
    const Id past = DatumGetInt64(required_argument(fcinfo, 1, "past"));
    const bool force = DatumGetBool(required_argument(fcinfo, 2, "force"));
    bind_to_advance(generator);

    SharedState& state = *generator.state;
    // An ID that the generator has already passed is harmless, however far ahead it is.
    if (past > state.supply.cursor.load()) {
        check_target(generator, past, force);
    }
    begin_reservation(generator, true);
    const Id reserved = with_lock(state, [&] {
        ClockPolicy(state.supply, state.snowflake, generator.rules, wall_clock()).skip_past(past);
        return state.supply.reserved;
    });
    if (past > reserved) {
        move_mark(generator, past);
    }
    const Lsn lsn = with_lock(state, [&] { return state.supply.reserved_lsn; });
    end_reservation(generator);
    await_durable(lsn);
    PG_RETURN_VOID();
}

}  // namespace idgen
