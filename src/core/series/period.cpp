#include "core/series/period.h"

#include <array>
#include <chrono>
#include <utility>

#include "core/ascii.h"

namespace idgen {
namespace {

constexpr std::array kNames = {"none", "year", "month", "day"};
constexpr std::chrono::sys_days kDayZero = std::chrono::year(2000) / 1 / 1;

constexpr Day day_of(Date date) {
    const std::chrono::sys_days day = std::chrono::year(date.year) / date.month / date.day;
    return static_cast<Day>((day - kDayZero).count());
}

}  // namespace

std::optional<Period> parse_period(std::string_view text) {
    for (std::size_t i = 0; i < kNames.size(); ++i) {
        if (equals_in_any_case(trim(text), kNames[i])) {
            return static_cast<Period>(i);
        }
    }
    return std::nullopt;
}

const char* period_name(Period period) {
    return kNames[static_cast<std::size_t>(period)];
}

std::optional<YearStart> parse_year_start(std::string_view text) {
    const std::size_t dash = text.find('-');
    if (dash == std::string_view::npos) {
        return std::nullopt;
    }
    const auto month =
        static_cast<int>(parse_integer(trim(text.substr(0, dash)), 1, 12).value_or(0));
    const auto day =
        static_cast<int>(parse_integer(trim(text.substr(dash + 1)), 1, 31).value_or(0));
    constexpr std::chrono::year kCommonYear(2001);
    return (kCommonYear / month / day).ok() ? std::optional(YearStart{month, day}) : std::nullopt;
}

int first_year_of(Date date, YearStart start) {
    const bool is_early = std::pair(date.month, date.day) < std::pair(start.month, start.day);
    return date.year - (is_early ? 1 : 0);
}

int last_year_of(Date date, YearStart start) {
    return first_year_of(date, start) + (start == YearStart{} ? 0 : 1);
}

Day period_start(Period period, Date date, YearStart start) {
    if (period == Period::kNone) {
        return kSinceEver;
    }
    if (period == Period::kYear) {
        return day_of({first_year_of(date, start), start.month, start.day});
    }
    return day_of({date.year, date.month, period == Period::kDay ? date.day : 1});
}

std::optional<Date> date_of(Day day) {
    if (day < day_of({kFirstYear, 1, 1}) || day >= day_of({kLastYear + 1, 1, 1})) {
        return std::nullopt;
    }
    const std::chrono::year_month_day date(kDayZero + std::chrono::days(day));
    return Date{static_cast<int>(date.year()), static_cast<int>(unsigned{date.month()}),
                static_cast<int>(unsigned{date.day()})};
}

}  // namespace idgen
