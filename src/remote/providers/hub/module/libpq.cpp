#include "remote/libpq.h"

extern "C" {
PG_MODULE_MAGIC;

PGDLLEXPORT const idgen::Libpq* pg_idgen_hub() {
    static constexpr idgen::Libpq kFunctions;
    return &kFunctions;
}
}
