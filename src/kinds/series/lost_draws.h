// Noticing an UPDATE that drew a number by a call, and did not store it.
//
// An UPDATE computes a row's new values before it locks the row. If another transaction has changed
// the row meanwhile, it computes them again or leaves the row alone, and the first draw is lost.
// Such a statement fails when it ends. An attached column draws with the row locked.
#pragma once

#include "server/pg.h"

namespace idgen {

// Uses the call's fn_extra.
void note_draw_by_call(FmgrInfo& call);

}  // namespace idgen
