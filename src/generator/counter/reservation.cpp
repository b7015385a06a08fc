#include "generator/counter/reservation.h"

#include "generator/counter/durability.h"
#include "generator/history/skip.h"
#include "server/clock.h"
#include "server/wait.h"

namespace idgen {
namespace {

// The counter that this process last locked for a reservation.
Oid last_reserved = InvalidOid;

LOCKTAG reservation_tag(Oid counter) {
    // The server locks relations under another kind of tag, so this one meets nobody else's.
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, counter, 0);
    return tag;
}

// With synchronous_commit off, others see a generator's creation before its commit is on disk. A
// crash would then lose the counter, although every record that raised it had been flushed, and a
// generator that is created again would repeat its IDs. So the first draw after the commit logs the
// counter once more. That record follows the commit record, and every draw waits for it.
bool needs_record_after_commit(const Generator& generator) {
    SharedState& state = *generator.state;
    return !generator.is_uncommitted && with_lock(state, [&] { return state.is_uncommitted; });
}

}  // namespace

void follow_counter(Generator& generator) {
    generator.is_last_claim_current = false;
    generator.unwaited = kNoId;
    const Counter found = read_counter(generator.key.counter);
    const Micros now = wall_clock();
    if (generator.is_news(found) || !found.stamp->use.is_current(now) ||
        needs_record_after_commit(generator)) {
        begin_reservation(generator);
        end_reservation(generator);
    }
    generator.follow_by = to_timestamp((now / kDay + 1) * kDay);
    generator.seen = CounterWatch(found);
}

bool begin_reservation(Generator& generator, bool wait) {
    Assert(holds_relation_lock(generator.key.counter, RowExclusiveLock));
    Assert(!is_reserving() && !holds_lwlock());
    last_reserved = generator.key.counter;
    const LOCKTAG tag = reservation_tag(last_reserved);
    if (LockAcquire(&tag, ExclusiveLock, false, !wait) == LOCKACQUIRE_NOT_AVAIL) {
        return false;
    }
    SharedState& state = *generator.state;
    if (generator.is_uncommitted) {
        with_lock(state, [&] { state.is_uncommitted = true; });
    }
    Counter found = read_counter(generator.key.counter);
    if (generator.is_news(found)) {
        generator.catch_up(found);
        found = read_counter(generator.key.counter);
    }
    generator.gap.set_ceiling(found.stamp->ceiling > 0 ? found.stamp->ceiling : kMaxId);
    if (!found.stamp->use.is_current(wall_clock())) {
        begin_day(generator, *found.stamp);
    }
    if (needs_record_after_commit(generator)) {
        generator.store(*read_counter(generator.key.counter).stamp, std::nullopt);
        with_lock(state, [&] { state.is_uncommitted = false; });
    }
    return true;
}

void end_reservation(Generator& generator) {
    Assert(is_reserving(generator.key.counter));
    const LOCKTAG tag = reservation_tag(generator.key.counter);
    LockRelease(&tag, ExclusiveLock, false);
}

void end_reservation_durably(Generator& generator) {
    SharedState& state = *generator.state;
    const Lsn lsn = with_lock(state, [&] { return state.supply.reserved_lsn; });
    end_reservation(generator);
    await_durable(lsn);
}

bool is_reserving(Oid counter) {
    return last_reserved == counter && is_reserving();
}

bool is_reserving() {
    return holds_lock(reservation_tag(last_reserved), ExclusiveLock);
}

}  // namespace idgen
