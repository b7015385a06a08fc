// A Snowflake generator as one connection knows it.
#pragma once

#include "core/snowflake/clock_policy.h"
#include "generator/counter/ring_generator.h"
#include "kinds/snowflake/cheap_clock.h"

namespace idgen {

struct Snowflake final : RingGenerator {
    SnowflakeWindow window;
    CheapClock window_clock;  // against which the window is checked
    SnowflakeClaim last_claim{};
    SnowflakeRules rules;

    void load(const Definition& definition) override;
    void close_window() override { window = {}; }
    void move_past(Id past, bool force) override;

    // Within a reservation: moves the mark, if that is due for a draw of `needed`.
    void move_mark(Id needed);
};

Id draw_snowflake(Generator& generator);

}  // namespace idgen
