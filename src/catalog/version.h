// The library under the catalog of an earlier release, between the restart and the update.
//
// Standbys get the new files first, so draws and decoders work under every released catalog.
// Administration need not, and has no code for it.
#pragma once

#include "server/pg.h"

namespace idgen {

// For a function that relies on this release's catalog. The extension's own scripts pass, since an
// update from further back runs those of the releases in between.
void require_updated_catalog();

[[noreturn]] void report_outdated_catalog();

}  // namespace idgen

// Defines a symbol that only released scripts name. pg_upgrade and those scripts have the server
// look it up, so it has to exist for good, but nothing of today calls it.
#define IDGEN_RETIRED_FUNCTION(name)        \
    IDGEN_FUNCTION(name) {                  \
        ::idgen::report_outdated_catalog(); \
    }
