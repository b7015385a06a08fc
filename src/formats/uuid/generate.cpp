// Making UUIDs and ULIDs. Nothing here writes to disk or takes a transaction ID, so it all works
// on a standby and in a parallel worker. Within a server's life the ordinals keep IDs apart and in
// order; across restarts and servers, the random bits that every ID draws afresh keep them apart.
#include "formats/uuid/generate.h"

#include "core/uuid/formats.h"
#include "formats/id_datum.h"
#include "formats/time_range.h"
#include "server/random.h"
#include "server/recent_clock.h"
#include "server/shared_memory.h"

namespace idgen {
namespace {

constexpr const char* kUlid = "a ULID";
constexpr const char* kV1 = "a version 1 UUID";
constexpr const char* kV6 = "a version 6 UUID";
constexpr const char* kV7 = "a version 7 UUID";

// Libraries of different releases share this, so it can never change.
struct UuidClocks {
    OrdinalClock<UnixTime> unix_time;
    OrdinalClock<GregorianTime> gregorian_time;
};

UuidClocks& clocks() {
    static UuidClocks* attached = nullptr;
    if (unlikely(attached == nullptr)) {
        attached = &shared_singleton<UuidClocks>(Singleton::kUuidClocks);
    }
    return *attached;
}

template <typename Time>
[[gnu::always_inline]] inline Ordinal next_ordinal(OrdinalClock<Time>& clock, Micros now,
                                                   const char* format, Ordinal spread = 0) {
    const Ordinal ordinal = clock.next(now, spread);
    if (unlikely(ordinal == kNoOrdinal)) {
        report_clock(format, Time::kRange, now);
    }
    return ordinal;
}

Id128 next_v6(const char* format) {
    // Bits that make_v6() leaves over start the counter, so the whole clock sequence is random,
    // as the RFC asks, unless the counter is needed to keep the order.
    const std::uint64_t random = random_u64();
    return make_v6(next_ordinal(clocks().gregorian_time, wall_clock(), format, random >> 60U),
                   random);
}

[[gnu::always_inline]] inline Id128 next_v7() {
    return make_v7(next_ordinal(clocks().unix_time, recent_wall_clock(), kV7), random_u64());
}

Id128 random_bits() {
    return {random_u64(), random_u64()};
}

Id128 in_given_millisecond(TimestampTz at, const char* format, Id128 fill) {
    return in_millisecond(instant_within(UnixTime::kRange, at, format), fill);
}

Datum given_v7(TimestampTz at, Id128 fill) {
    return id_datum(uuid_v7_at(at, fill));
}

Datum given_ulid(TimestampTz at, Id128 fill) {
    return id_datum(in_given_millisecond(at, kUlid, fill));
}

}  // namespace

Id128 next_uuid_v7() {
    return next_v7();
}

Id128 uuid_v7_at(TimestampTz at, Id128 fill) {
    return with_version(in_given_millisecond(at, kV7, fill), 7);
}

IDGEN_FUNCTION(idgen_uuid_v1) {
    return id_datum(v6_to_v1(next_v6(kV1)));
}

IDGEN_FUNCTION(idgen_uuid_v4) {
    return id_datum(with_version(random_bits(), 4));
}

IDGEN_FUNCTION(idgen_uuid_v6) {
    return id_datum(next_v6(kV6));
}

IDGEN_FUNCTION(idgen_uuid_v7) {
    return id_datum(next_v7());
}

IDGEN_FUNCTION(idgen_ulid) {
    return id_datum(
        make_ulid(next_ordinal(clocks().unix_time, recent_wall_clock(), kUlid), random_u64()));
}

IDGEN_FUNCTION(idgen_ulid_random) {
    return id_datum(in_millisecond(now_within(UnixTime::kRange, kUlid), random_bits()));
}

IDGEN_FUNCTION(idgen_uuid_v7_at) {
    return given_v7(PG_GETARG_TIMESTAMPTZ(0), random_bits());
}

IDGEN_FUNCTION(idgen_uuid_v7_min) {
    return given_v7(PG_GETARG_TIMESTAMPTZ(0), kNoBits);
}

IDGEN_FUNCTION(idgen_uuid_v7_max) {
    return given_v7(PG_GETARG_TIMESTAMPTZ(0), kAllBits);
}

IDGEN_FUNCTION(idgen_ulid_at) {
    return given_ulid(PG_GETARG_TIMESTAMPTZ(0), random_bits());
}

IDGEN_FUNCTION(idgen_ulid_min) {
    return given_ulid(PG_GETARG_TIMESTAMPTZ(0), kNoBits);
}

IDGEN_FUNCTION(idgen_ulid_max) {
    return given_ulid(PG_GETARG_TIMESTAMPTZ(0), kAllBits);
}

}  // namespace idgen
