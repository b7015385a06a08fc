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

// The day on which a fiscal year begins.
struct YearStart {
    int month = 1;
    int day = 1;

    bool operator==(const YearStart&) const = default;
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

// MM-DD, for a day that every year has.
std::optional<YearStart> parse_year_start(std::string_view text);

// The calendar years in which the fiscal year that holds the date begins and ends.
int first_year_of(Date date, YearStart start);
int last_year_of(Date date, YearStart start);

// The first day of the period that holds the date.
Day period_start(Period period, Date date, YearStart start = {});

// Nothing for a day outside the years that a format can show.
std::optional<Date> date_of(Day day);

}  // namespace idgen
