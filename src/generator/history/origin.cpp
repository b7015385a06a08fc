#include "generator/history/origin.h"

#include "catalog/object.h"
#include "generator/counter/durability.h"
#include "generator/history/assessment.h"
#include "generator/history/lineage.h"
#include "server/random.h"

namespace idgen {
namespace {

// setval() sets log_cnt to 0 whatever the value, so while it has this one, nobody has called that.
constexpr std::int64_t kNotSet = 1;
constexpr std::uint64_t kFirstEra = 1;

// Databases hold this form.
Origin decode(const Counter& counter) {
    Origin origin;
    origin.protects_sequences = (counter.last_value & 1) != 0;
    origin.was_citus_worker = (counter.last_value & 2) != 0;
    origin.node = counter.last_value / 4;
    if (counter.stamp) {
        origin.era = counter.stamp->era;
        origin.copies = counter.stamp->copies;
        origin.last_sequence = counter.stamp->last_sequence;
        origin.takeovers = counter.stamp->skips_owed;
        origin.is_from_dump = counter.stamp->doubts != 0;
        origin.is_swept = counter.stamp->is_swept != 0;
    }
    origin.seen = CounterWatch(counter);
    return origin;
}

void encode(const Origin& origin, Stamp stamp, Counter& counter) {
    counter.last_value =
        4 * origin.node + (origin.was_citus_worker ? 2 : 0) + (origin.protects_sequences ? 1 : 0);
    counter.is_called = true;
    counter.log_count = kNotSet;
    counter.keeps_log_count = true;
    stamp.era = origin.era;
    stamp.copies = origin.copies;
    stamp.last_sequence = origin.last_sequence;
    stamp.skips_owed = origin.takeovers;
    stamp.doubts = origin.is_from_dump ? Stamp::kSetByAnother : 0;
    stamp.is_swept = origin.is_swept ? 1 : 0;
    counter.stamp = stamp;
}

// Not the next OID, which may have wrapped around.
Oid find_last_sequence() {
    Oid last = InvalidOid;
    Relation catalog = table_open(SequenceRelationId, AccessShareLock);
    SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, nullptr, 0, nullptr);
    while (HeapTuple row = systable_getnext(scan)) {
        last = std::max(last, reinterpret_cast<Form_pg_sequence>(GETSTRUCT(row))->seqrelid);
    }
    systable_endscan(scan);
    table_close(catalog, AccessShareLock);
    return last;
}

Counter read_unlocked(Oid sequence) {
    LockRelationOid(sequence, AccessShareLock);
    const Counter found = read_counter(sequence);
    UnlockRelationOid(sequence, AccessShareLock);
    return found;
}

// Releases before 1.2 had no origin. If such a database came through pg_upgrade, its built-in
// counter has lost its stamp, and so have the users' sequences.
Origin origin_before_update() {
    const Oid built_in = find_counter({Kind::kSnowflake, kBuiltInName});
    const std::optional<Stamp> stamp =
        OidIsValid(built_in) ? read_unlocked(built_in).stamp : Stamp{};
    Origin origin;
    if (!stamp || stamp->was_unstamped != 0) {
        origin.last_sequence = find_last_sequence();
        origin.copies = 1;
    }
    return origin;
}

Origin interpret(const Counter& found) {
    Origin origin = decode(found);
    if (RecoveryInProgress()) {
        return origin;
    }
    const std::uint32_t takeovers =
        found.stamp ? count_takeovers(found.stamp->server(), present_server()) : 1;
    if (takeovers > 0 || found.log_count != kNotSet) {
        // Gaps that protected sequences have yet to skip are not forgotten.
        const bool is_owed = origin.needs_sweep();
        origin.era = Origin::kUnrecorded;
        origin.last_sequence = OID_MAX;
        origin.is_from_dump = found.stamp && found.log_count != kNotSet;
        origin.takeovers = takeovers + (is_owed ? origin.takeovers : 0);
        origin.is_swept = false;
        const bool is_copy = !found.stamp || (takeovers > 0 && takeovers_since(found.lsn) == 0);
        origin.copies += is_copy || origin.is_from_dump ? 1 : 0;
    }
    return origin;
}

// Stores what `change` makes of the origin, with a new era if there is news.
template <typename Change>
Origin update_origin(Change change) {
    const Oid sequence = find_origin();
    if (!OidIsValid(sequence)) {
        return origin_before_update();
    }
    LockRelationOid(sequence, RowExclusiveLock);
    const Stamp stamp = present_stamp(state_key(sequence), Stamp{});
    for (;;) {
        const Counter found = read_counter(sequence);
        Origin origin = interpret(found);
        const bool is_news = origin.era == Origin::kUnrecorded;
        if (is_news) {
            origin.era = random_u64() | 4U;
            origin.last_sequence = find_last_sequence();
        }
        if (!change(origin) && !is_news) {
            UnlockRelationOid(sequence, RowExclusiveLock);
            return origin;
        }
        // Only if nobody has come between. Either way, the next round reads the result.
        update_counter(sequence, [&](Counter& counter) {
            const bool is_as_found = counter.stamp == found.stamp && counter.lsn == found.lsn;
            encode(origin, stamp, counter);
            return is_as_found;
        });
        CHECK_FOR_INTERRUPTS();
    }
}

}  // namespace

// A stamp with no era is from before the update, which begins the first and makes nothing skip.
bool Origin::is_due(Oid sequence, const std::optional<Stamp>& stamp) const {
    return stamp ? era != 0 && std::max(stamp->era, kFirstEra) != era : sequence <= last_sequence;
}

std::uint32_t Origin::takeovers_of(const Counter& found) const {
    const int missed = found.stamp ? static_cast<std::int16_t>(copies - found.stamp->copies)
                                   : std::min<int>(copies, 1);
    return found.is_called ? std::max(missed, 0) + takeovers_since(found.lsn) : 0;
}

Oid find_origin() {
    const Oid origin = get_relname_relid(kOriginName, get_namespace_oid(kSchema, true));
    return OidIsValid(origin) && get_rel_relkind(origin) == RELKIND_SEQUENCE &&
                   OidIsValid(getExtensionOfObject(RelationRelationId, origin))
               ? origin
               : InvalidOid;
}

Origin read_origin() {
    const Oid sequence = find_origin();
    return OidIsValid(sequence) ? interpret(read_unlocked(sequence)) : origin_before_update();
}

Origin notice_origin() {
    return update_origin([](Origin&) { return false; });
}

void record_node(std::int64_t node) {
    await_durable(update_origin([&](Origin& origin) {
                      return std::exchange(origin.node, node) != node;
                  }).seen.lsn());
}

void record_citus_worker() {
    await_durable(update_origin([](Origin& origin) {
                      return !std::exchange(origin.was_citus_worker, true);
                  }).seen.lsn());
}

// What happened before protection began is not made up for.
void record_protection(bool is_on) {
    await_durable(update_origin([&](Origin& origin) {
                      const bool is_change = origin.protects_sequences != is_on;
                      origin.is_swept |= is_change;
                      origin.protects_sequences = is_on;
                      return is_change;
                  }).seen.lsn());
}

void record_sweep(std::uint64_t era) {
    update_origin(
        [&](Origin& origin) { return origin.era == era && !std::exchange(origin.is_swept, true); });
}

IDGEN_FUNCTION(idgen_begin_origin) {
    if (!creating_extension) {
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("the origin is recorded only when pg_idgen is installed or updated"));
    }
    Origin origin = origin_before_update();
    origin.era = kFirstEra;
    const Oid sequence = find_origin();
    const Stamp stamp = present_stamp(state_key(sequence), Stamp{});
    update_counter(sequence, [&](Counter& counter) {
        encode(origin, stamp, counter);
        return true;
    });
    PG_RETURN_VOID();
}

}  // namespace idgen
