// Snowflake generators as a kind of generator: their options, and what those mean.
#pragma once

#include "core/snowflake/rules.h"
#include "generator/definition/definition.h"

namespace idgen {

const GeneratorKind& snowflake_kind();

// Refuses options that make no sense, at any date.
SnowflakeRules read_snowflake_rules(const Definition& definition);

}  // namespace idgen
