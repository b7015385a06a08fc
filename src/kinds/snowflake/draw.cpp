// Drawing from a Snowflake generator.
#include "generator/binding/binding.h"
#include "generator/binding/call_site.h"
#include "generator/counter/durability.h"
#include "generator/counter/reservation.h"
#include "generator/history/standbys.h"
#include "generator/settled/settled.h"
#include "generator/settled/writers.h"
#include "kinds/snowflake/layouts.h"
#include "kinds/snowflake/snowflake.h"
#include "node/node.h"
#include "server/random.h"
#include "server/steady_clock.h"
#include "server/wait.h"

namespace idgen {
namespace {

// How long a sleeper goes without noticing that the clock was put right.
constexpr Micros kLongestNap = 50 * kMillisecond;

NodeLease fitting_lease(const Snowflake& generator) {
    const NodeLease lease = node_lease();
    const std::int64_t max_node = generator.rules.layout.max_node();
    if (lease.number > max_node) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("node number %lld does not fit the layout of %s",
                       static_cast<long long>(lease.number), describe(generator.object)),
                errdetail("It must be between 0 and %lld.", static_cast<long long>(max_node)),
                errhint("Lower idgen.node_id, or idgen.node_range with a registry."));
    }
    check_node_number(generator.state->checked_node, lease.number);
    return lease;
}

[[noreturn]] void report_outside_layout(const Snowflake& generator, SnowflakeClaim::Status status) {
    const Layout& layout = generator.rules.layout;
    if (status == SnowflakeClaim::kNotBegun) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the layout of %s has not begun", describe(generator.object)),
                errdetail("Its epoch is %s, and the clock reads %s.",
                          describe_instant(layout.epoch), describe_instant(steady_clock())));
    }
    ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
            errmsg("the time field of %s has run out", describe(generator.object)),
            errdetail("Its layout ends at %s.", describe_instant(layout.expiry())),
            errhint("Create a generator with a layout that lasts longer."));
}

// `waited` bounds the whole wait, in case the clock steps back again or stands still.
void refuse_unless_waiting_helps(const Snowflake& generator, Micros last, Micros now,
                                 Micros waited) {
    const SnowflakeRules& rules = generator.rules;
    const bool waits = rules.on_rollback == OnRollback::kWait;
    if (waits && last - now <= rules.max_wait && waited <= rules.max_wait + kSecond) {
        return;
    }
    ereport(
        ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
        errmsg("the clock has moved backwards for %s%s", describe(generator.object),
               waits ? " by more than max_wait" : ""),
        errdetail("It reads %s, and has to reach %s.", describe_instant(now),
                  describe_instant(last)),
        errhint("Correct the clock, or set on_clock_rollback to offset with snowflake_alter()."));
}

void reserve(Snowflake& generator, Id needed, bool wait) {
    if (begin_reservation(generator, wait)) {
        generator.move_mark(needed);
        end_reservation(generator);
    }
}

// Puts the next ID of the last claim's window in that claim. Only while the clock is in the same
// tick, so that the policy still sees it move when IDs are far ahead of it.
bool claim_again(Snowflake& generator) {
    SnowflakeClaim& claim = generator.last_claim;
    const std::int64_t number = generator.rules.layout.decode(claim.id).node;
    if (!generator.is_last_claim_current || number != node_lease().number) {
        return false;
    }
    const Micros now = wall_clock();
    const Id id = now - generator.rules.layout.tick < claim.window.from
                      ? claim.window.take(generator.state->supply.cursor, now)
                      : kNoId;
    if (id == kNoId || !note_node_time(number, claim.time)) {
        return false;
    }
    claim.id = id;
    return true;
}

SnowflakeClaim claim_id(Snowflake& generator) {
    SharedState& state = *generator.state;
    std::optional<Micros> waiting_since;
    for (;;) {
        const NodeLease lease = fitting_lease(generator);
        const std::uint64_t random = random_u64();
        SteadyReading clock;
        SnowflakeClaim claim = with_lock(state, [&] {
            clock = read_steady_clock();
            return ClockPolicy(state.supply, state.snowflake, generator.rules, clock.now)
                .claim(lease, random);
        });

        switch (claim.status) {
            case SnowflakeClaim::kClaimed:
                if (note_node_time(lease.number, claim.time)) {
                    // The fast path reads the wall clock.
                    claim.window.from += clock.jump;
                    claim.window.until += clock.jump;
                    generator.last_claim = claim;
                    generator.is_last_claim_current = !claim.wants_mark;
                    return claim;
                }
                break;
            case SnowflakeClaim::kNeedsMark:
                reserve(generator, claim.id, true);
                break;
            case SnowflakeClaim::kNeedsLease:
                extend_node_lease(claim.time);
                break;
            case SnowflakeClaim::kClockBehind:
                refuse_unless_waiting_helps(generator, claim.time, clock.now,
                                            waiting_since ? monotonic_clock() - *waiting_since : 0);
                [[fallthrough]];
            case SnowflakeClaim::kDrifted:
                if (!waiting_since) {
                    waiting_since = monotonic_clock();
                    with_lock(state, [&] { ++state.snowflake.waits; });
                }
                nap(WaitFor::kClock, std::min(claim.time - clock.now, kLongestNap));
                break;
            case SnowflakeClaim::kNotBegun:
            case SnowflakeClaim::kExpired:
                report_outside_layout(generator, claim.status);
        }
        CHECK_FOR_INTERRUPTS();
    }
}

// A window that stays open for long, as in a burst or a cached generator, is checked against a
// clock that is cheaper to read. It closes early by as much as that clock can lag.
void open_window(Snowflake& generator, SnowflakeWindow window) {
    generator.window_clock =
        CheapClock::for_window(window.from, window.until, generator.rules.layout.tick);
    window.from -= generator.window_clock.lag();
    window.until -= generator.window_clock.lag();
    generator.window = window;
}

// The first draw of a transaction, and the first of each tick.
pg_noinline Id draw_slowly(Snowflake& generator) {
    const bool is_first = !generator.is_bound();
    bind_to_draw(generator);
    Hold* hold = hold_bound(generator);
    const SnowflakeClaim claim =
        is_first && claim_again(generator) ? generator.last_claim : claim_id(generator);
    if (hold != nullptr) {
        hold->tighten(claim.id);
    }
    await_durable(claim.lsn);
    const Id safe = await_standbys(generator, claim.id);
    if (claim.wants_mark) {
        reserve(generator, claim.id, false);
    }
    open_window(generator, claim.window.limit <= safe ? claim.window : SnowflakeWindow{});
    return claim.id;
}

inline Id draw(Generator& base) {
    auto& generator = static_cast<Snowflake&>(base);
    Id id = kNoId;
    if (likely(generator.is_bound())) {
        id = generator.window.take(generator.state->supply.cursor, generator.window_clock.read());
    }
    if (unlikely(id == kNoId)) {
        id = draw_slowly(generator);
    }
    generator.current = id;
    return id;
}

}  // namespace

Id draw_snowflake(Generator& generator) {
    return draw(generator);
}

IDGEN_FUNCTION(snowflake_nextval) {
    PG_RETURN_INT64(draw(call_generator(Kind::kSnowflake, fcinfo)));
}

IDGEN_FUNCTION(snowflake_batch) {
    return draw_batch(Kind::kSnowflake, fcinfo, 1, 0, draw);
}

IDGEN_FUNCTION(snowflake_settled) {
    return settled_id(Kind::kSnowflake, fcinfo);
}

IDGEN_FUNCTION(snowflake_currval) {
    return current_value(Kind::kSnowflake, fcinfo);
}

}  // namespace idgen
