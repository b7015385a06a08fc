// Included by every header of the core, which must know nothing of PostgreSQL: that is what lets
// unit tests, fuzzers and sanitizers reach all of it.
#pragma once

#if defined(POSTGRES_H) && !defined(IDGEN_SERVER_LAYER)
#error "the core must not depend on PostgreSQL's headers"
#endif
