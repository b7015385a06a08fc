// The periods after which a series starts again.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/pure.h"

namespace idgen {

enum class Period { kNone, kYear, kMonth, kDay };

struct Date {
    int year;
    int month;
    int day;

    bool operator==(const Date&) const = default;
};

// A format has four digits for the year.
inline constexpr int kFirstYear = 1;
inline constexpr int kLastYear = 9999;

// A date as PostgreSQL stores it: in days since 2000-01-01, with a value for -infinity.
using Day = std::int32_t;
inline constexpr Day kSinceEver = INT32_MIN;

// In any case, and with any space around it.
std::optional<Period> parse_period(std::string_view text);
const char* period_name(Period period);

// The first day of the period that holds the date.
Day period_start(Period period, Date date);

// Nothing for a day outside the years that a format can show.
std::optional<Date> date_of(Day day);

}  // namespace idgen
