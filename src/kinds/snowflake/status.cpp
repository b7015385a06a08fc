// Looking at a Snowflake generator: its layout, and the live columns of idgen.snowflake_status.
#include "generator/counter/status.h"

#include "core/snowflake/mark.h"
#include "generator/definition/catalog.h"
#include "kinds/snowflake/kind.h"
#include "node/node.h"
#include "server/steady_clock.h"

namespace idgen {

IDGEN_FUNCTION(snowflake_layout) {
    const ObjectName object{Kind::kSnowflake, bytes_of(PG_GETARG_DATUM(0))};
    // The weakest lock will do, since an alter never changes the layout.
    const Oid counter = find_object(object, AccessShareLock);
    if (!OidIsValid(counter)) {
        report_missing(object);
    }
    return text_datum(read_definition(object, counter).text("layout"));
}

// Takes the generator's row as the view found it.
IDGEN_FUNCTION(idgen_snowflake_state) {
    const Definition definition = Definition::from_record(snowflake_kind(), PG_GETARG_DATUM(0));
    const ObjectName object = definition.object();
    const SnowflakeRules rules = read_snowflake_rules(definition);
    const Layout& layout = rules.layout;
    const std::optional<std::int64_t> node = peek_node_id();

    Column mark;
    Column lead;
    Column rollbacks;
    Column waits;
    Column fill;
    if (const auto counter = counter_status(object)) {
        const Micros now = steady_clock();
        SnowflakeState state;
        Id cursor = counter->value;
        Tick ticks = 0;
        inspect_state(counter->key, [&](const SharedState& shared) {
            state = shared.snowflake;
            cursor = shared.supply.cursor.load();
            ticks = ring_fill(shared.supply, rules, now);
        });
        const Micros time = layout.start_of(layout.time.get(std::max<Id>(cursor, 0)));
        mark = Int64GetDatum(counter->value);
        lead = interval_datum(std::max(time, now) - now);
        rollbacks = Int64GetDatum(state.rollbacks);
        waits = Int64GetDatum(state.waits);
        fill = rules.ring_size > 0 ? Column(Int64GetDatum(ticks)) : Column();
    }
    const TimestampTz expiry =
        layout.expiry() == INT64_MAX ? DT_NOEND : to_timestamp(layout.expiry());
    return form_row(result_row_type(fcinfo),
                    {node ? Column(Int32GetDatum(static_cast<int32>(*node))) : Column(),
                     TimestampTzGetDatum(expiry), mark, lead, rollbacks, waits, fill});
}

}  // namespace idgen
