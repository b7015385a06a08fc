// A generator's counter: the ordinary sequence that holds its high-water mark.
#pragma once

#include "core/supply/supply.h"
#include "server/pg.h"

namespace idgen {

struct CounterValue {
    Id value;  // anything up to this may have been handed out
    Lsn lsn;   // of the record that set it
};

// The caller holds a lock on the relation.
CounterValue read_counter(Oid counter);

}  // namespace idgen
