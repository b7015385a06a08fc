#include "core/series/period.h"

#include <array>
#include <chrono>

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

Day period_start(Period period, Date date) {
    if (period == Period::kNone) {
        return kSinceEver;
    }
    return day_of({date.year, period >= Period::kMonth ? date.month : 1,
                   period == Period::kDay ? date.day : 1});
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
