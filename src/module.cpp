// What the server looks for when it loads the library.
#include "formats/mask/publication.h"
#include "generator/history/assessment.h"
#include "generator/history/standbys.h"
#include "kinds/segment/kind.h"
#include "kinds/series/kind.h"
#include "kinds/snowflake/kind.h"
#include "node/node.h"
#include "protect/hooks.h"
#include "remote/libpq.h"
#include "server/pg.h"
#include "server/steady_clock.h"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init() {
    if (process_shared_preload_libraries_in_progress) {
        // Once in the postmaster is cheaper than in each connection that uses a hub.
        idgen::require_module(idgen::libpq_module);
        idgen::install_protection_hooks();
    }
    idgen::register_kind(idgen::segment_kind());
    idgen::register_kind(idgen::sequence_kind());
    idgen::register_kind(idgen::snowflake_kind());
    idgen::register_kind(idgen::series_kind());
    idgen::define_skip_setting();
    idgen::define_standby_settings();
    idgen::define_node_settings();
    idgen::define_clock_settings();
    idgen::define_publication_setting();
    idgen::reserve_setting_prefix("idgen");
}
}
