// Creating, altering, advancing, dropping and sharing Snowflake generators.
#include "generator/definition/commands.h"

#include "catalog/lifecycle.h"
#include "generator/binding/call_site.h"
#include "generator/counter/advance.h"
#include "kinds/snowflake/kind.h"
#include "server/steady_clock.h"

namespace idgen {

IDGEN_FUNCTION(snowflake_create) {
    const Definition definition = definition_from_call(snowflake_kind(), fcinfo);
    const Layout layout = read_snowflake_rules(definition).layout;
    // Only here, and not in the trigger: a dump has to restore at any date.
    const Micros now = steady_clock();
    if (now < layout.epoch) {
        definition.refuse("layout", psprintf("It has not begun: its epoch is %s.",
                                             describe_instant(layout.epoch)));
    }
    if (now >= layout.expiry()) {
        definition.refuse("layout", psprintf("It expired at %s. Give it a newer epoch.",
                                             describe_instant(layout.expiry())));
    }
    create_generator(definition, 1, fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_alter) {
    alter_generator(snowflake_kind(), fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_set) {
    set_option(snowflake_kind(), fcinfo);
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_advance) {
    Generator& generator = named_generator(Kind::kSnowflake, fcinfo);
    const Id past = DatumGetInt64(required_argument(fcinfo, 1, "past"));
    advance(generator, past, DatumGetBool(required_argument(fcinfo, 2, "force")));
    PG_RETURN_VOID();
}

IDGEN_FUNCTION(snowflake_drop) {
    drop_generator(snowflake_kind(), fcinfo);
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

}  // namespace idgen
