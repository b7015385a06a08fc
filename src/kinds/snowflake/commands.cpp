// Creating, altering, dropping and sharing Snowflake generators.
#include "generator/commands.h"

#include "catalog/lifecycle.h"
#include "core/snowflake/mark.h"
#include "generator/counter.h"
#include "kinds/snowflake/layouts.h"
#include "kinds/snowflake/snowflake.h"
#include "server/clock.h"

namespace idgen {
namespace {

// The trigger calls this with a lock on the counter that keeps out all draws.
Definition accept_definition(const Definition& definition) {
    const SnowflakeRules rules = read_snowflake_rules(&definition);
    const Oid counter = find_object({Kind::kSnowflake, definition.name()}, NoLock);
    const std::optional<Definition> earlier = read_comment(counter, definition.type());
    if (!earlier) {
        return definition;
    }
    const SnowflakeRules earlier_rules = read_snowflake_rules(&*earlier);
    if (rules.layout != earlier_rules.layout) {
        definition.refuse("layout",
                          "A generator's layout cannot change. Create another generator.");
    }
    // What the earlier rules reserved must not look like a step of the clock after a restart.
    const Tick clock = rules.layout.tick_at(wall_clock());
    lock_reservation(counter, true);
    const Id mark = read_counter(counter).value;
    if (lacks_excuse(rules, mark, clock) && !lacks_excuse(earlier_rules, mark, clock)) {
        write_counter(counter, mark + 1);
    }
    unlock_reservation(counter);
    return definition;
}

}  // namespace

IDGEN_FUNCTION(snowflake_create) {
    const Definition definition = definition_from_call(Kind::kSnowflake, fcinfo);
    const Layout layout = read_snowflake_rules(&definition).layout;
    // Only here, and not in the trigger: a dump has to restore at any date.
    const Micros now = wall_clock();
    if (now < layout.epoch) {
        definition.refuse("layout", psprintf("It has not begun: its epoch is %s.",
                                             describe_instant(layout.epoch)));
    }
    if (now >= layout.expiry()) {
        definition.refuse("layout", psprintf("It expired at %s. Give it a newer epoch.",
                                             describe_instant(layout.expiry())));
    }
    create_generator(Kind::kSnowflake, definition, 1, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_alter) {
    alter_generator(Kind::kSnowflake, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_drop) {
    drop_generator(Kind::kSnowflake, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_grant) {
    grant_object(Kind::kSnowflake, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_revoke) {
    revoke_object(Kind::kSnowflake, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(idgen_store_snowflake) {
    return store_definition(Kind::kSnowflake, fcinfo, accept_definition);
}

IDGEN_FUNCTION(idgen_check_snowflake) {
    const Definition definition = Definition::from_datum(PG_GETARG_DATUM(0));
    read_snowflake_rules(&definition);
    PG_RETURN_VOID();
}

}  // namespace idgen
