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

// Sets the counter outside the transaction, and returns the position of the log record.
// The caller holds the reservation lock.
Lsn write_counter(Oid counter, Id value);

// The reservation lock makes reading and moving a counter one step. It is a heavyweight lock, since
// setval() reads catalogs, and a wait for it can be cancelled. It is never held across a flush or a
// wait. Without `wait`, returns false if somebody else holds it.
bool lock_reservation(Oid counter, bool wait);
void unlock_reservation(Oid counter);

}  // namespace idgen
