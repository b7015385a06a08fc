// Keeping secrets out of publications.
//
// PostgreSQL cannot hold a logged table back from a publication. So a key and a publication that
// includes it are refused in whichever order they come, unless idgen.publish_secrets is on.
#pragma once

#include "server/pg.h"

namespace idgen {

void define_publication_setting();

// For a key's table that is new, or is about to get a secret.
void refuse_published_key(Oid table);

// In an event trigger, at the end of CREATE PUBLICATION or ALTER PUBLICATION.
void refuse_publication_of_key();

}  // namespace idgen
