// Included by every header of the core, which must know nothing of PostgreSQL: that is what lets
// unit tests, fuzzers and sanitizers reach all of it.
#pragma once

#if defined(POSTGRES_H) && !defined(IDGEN_SERVER_LAYER)
#error "the core must not depend on PostgreSQL's headers"
#endif

// As the server's Assert(): checked only in a build with USE_ASSERT_CHECKING.
#ifdef USE_ASSERT_CHECKING
#include <cassert>
#define IDGEN_ASSERT(condition) assert(condition)
#else
#define IDGEN_ASSERT(condition) ((void)0)
#endif
