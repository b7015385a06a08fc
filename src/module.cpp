// What the server looks for when it loads the library.
#include "node/node.h"
#include "server/pg.h"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init() {
    idgen::define_node_settings();
    idgen::reserve_setting_prefix("idgen");
}
}
