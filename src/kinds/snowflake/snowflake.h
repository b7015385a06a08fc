// A Snowflake generator as one connection knows it.
#pragma once

#include "core/snowflake/clock_policy.h"
#include "generator/generator.h"
#include "kinds/snowflake/cheap_clock.h"

namespace idgen {

struct Snowflake : Generator {
    SnowflakeWindow window;
    CheapClock window_clock;  // against which the window is checked
    SnowflakeRules rules;
};

extern __attribute__((visibility("hidden"))) GeneratorClass snowflake_class;

inline constexpr const char* kBuiltInLayout = "default";

// Refuses options that make no sense, at any date. Without a definition, the built-in generator's.
SnowflakeRules read_snowflake_rules(const Definition* definition);

// Under the reservation lock: moves the mark, if that is due for a draw of `needed`.
void move_mark(Snowflake& generator, Id needed);

}  // namespace idgen
