// Creating, altering, dropping and sharing Snowflake generators.
#include "generator/commands.h"

#include "catalog/lifecycle.h"
#include "server/clock.h"
#include "snowflake/layouts.h"
#include "snowflake/snowflake.h"

namespace idgen {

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
    return store_definition(Kind::kSnowflake, fcinfo, [](const Definition& definition) {
        read_snowflake_rules(&definition);
    });
}

}  // namespace idgen
