#include "server/steady_clock.h"

#include <unistd.h>

#include "core/clock_jump.h"
#include "server/datum.h"
#include "server/shared_memory.h"

namespace idgen {
namespace {

constexpr int kDefaultMaxJump = kDay / kSecond;

int max_jump_seconds = kDefaultMaxJump;

// It never steps, and also counts the time for which the machine was suspended.
Micros time_since_boot() {
#ifdef CLOCK_BOOTTIME
    return read_clock(CLOCK_BOOTTIME);
#else
    return monotonic_clock();
#endif
}

// What time_since_boot() read when the postmaster started: field 22 of Linux's /proc/PID/stat.
std::optional<Micros> postmaster_start() {
    std::array<char, 1024> buffer{};
    snprintf(buffer.data(), buffer.size(), "/proc/%d/stat", static_cast<int>(PostmasterPid));
    FILE* file = fopen(buffer.data(), "r");
    if (file == nullptr) {
        return std::nullopt;
    }
    const char* line = fgets(buffer.data(), buffer.size(), file);
    fclose(file);
    // Field 2 is the program's name in parentheses, and may have spaces.
    const char* at = line != nullptr ? strrchr(line, ')') : nullptr;
    for (int field = 2; field < 22 && at != nullptr; ++field) {
        at = strchr(at + 1, ' ');
    }
    const std::int64_t ticks = at != nullptr ? strtoll(at, nullptr, 10) : 0;
    return ticks > 0 ? std::optional(ticks * (kSecond / sysconf(_SC_CLK_TCK))) : std::nullopt;
}

// The library may be loaded only after the jump, so the first base is that of the server's start.
Micros first_base() {
    const std::optional<Micros> start = postmaster_start();
    return start ? from_timestamp(PgStartTime) - *start : wall_clock() - time_since_boot();
}

JumpGuard& guard() {
    static JumpGuard* shared = nullptr;
    if (unlikely(shared == nullptr)) {
        shared = static_cast<JumpGuard*>(
            attach_singleton(Singleton::kSteadyClock, sizeof(JumpGuard),
                             [](void* at) { new (at) JumpGuard(first_base()); }));
    }
    return *shared;
}

}  // namespace

SteadyReading read_steady_clock() {
    JumpGuard& jumps = guard();
    const Micros wall = wall_clock();
    const Micros jump = jumps.jump_of(wall - time_since_boot(), max_jump_seconds * kSecond);
    return {wall - jump, jump};
}

void define_clock_settings() {
    DefineCustomIntVariable("idgen.max_clock_jump",
                            "Sets the largest forward step of the clock that Snowflake IDs follow.",
                            "0 means any step.", &max_jump_seconds, kDefaultMaxJump, 0, INT_MAX,
                            PGC_SIGHUP, GUC_UNIT_S, nullptr, nullptr, nullptr);
}

IDGEN_FUNCTION(idgen_steady_clock) {
    const SteadyReading reading = read_steady_clock();
    return form_row(result_row_type(fcinfo),
                    {TimestampTzGetDatum(to_timestamp(reading.now)), interval_datum(reading.jump)});
}

IDGEN_FUNCTION(idgen_accept_clock) {
    const SteadyReading reading = read_steady_clock();
    if (reading.jump > 0) {
        guard().accept(wall_clock() - time_since_boot());
        ereport(LOG, errmsg("pg_idgen: the clock's jump from %s to %s was accepted",
                            describe_instant(reading.now),
                            describe_instant(reading.now + reading.jump)));
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
