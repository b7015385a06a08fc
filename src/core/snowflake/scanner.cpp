#include "core/snowflake/scanner.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/ascii.h"

namespace idgen {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Removes from the front of `text` the longest run of those characters, and returns it.
std::string_view take_run(std::string_view& text, std::string_view characters) {
    const std::string_view run(text.data(),
                               std::min(text.find_first_not_of(characters), text.size()));
    text.remove_prefix(run.size());
    return run;
}

bool take_one_of(std::string_view& text, std::string_view characters) {
    const bool found = !text.empty() && characters.find(text.front()) != std::string_view::npos;
    text.remove_prefix(found ? 1 : 0);
    return found;
}

// A number of one or two digits, up to `max`.
std::optional<std::int64_t> take_small(std::string_view& text, std::int64_t max) {
    std::string_view front(text.data(), std::min<std::size_t>(text.size(), 2));
    const std::string_view digits = take_run(front, kDigits);
    text.remove_prefix(digits.size());
    const auto value = parse_whole_number(digits);
    return value && *value <= max ? value : std::nullopt;
}

std::optional<Micros> take_date(std::string_view& text) {
    namespace chrono = std::chrono;
    const std::string_view year = take_run(text, kDigits);
    const auto month = take_one_of(text, "-") ? take_small(text, 12) : std::nullopt;
    const auto day = take_one_of(text, "-") ? take_small(text, 31) : std::nullopt;
    if (year.size() != 4 || !month || !day) {
        return std::nullopt;
    }
    const chrono::year_month_day date(
        chrono::year(static_cast<int>(parse_whole_number(year).value_or(0))),
        chrono::month(static_cast<unsigned>(*month)), chrono::day(static_cast<unsigned>(*day)));
    if (!date.ok()) {
        return std::nullopt;
    }
    return chrono::sys_days(date).time_since_epoch().count() * kDay;
}

// hh:mm[:ss[.ffffff]]
std::optional<Micros> take_time_of_day(std::string_view& text) {
    const auto hour = take_small(text, 23);
    const auto minute = take_one_of(text, ":") ? take_small(text, 59) : std::nullopt;
    const bool has_seconds = take_one_of(text, ":");
    const auto second = has_seconds ? take_small(text, 59) : 0;
    if (!hour || !minute || !second) {
        return std::nullopt;
    }
    Micros time = (*hour * 60 + *minute) * kMinute + *second * kSecond;
    if (has_seconds && take_one_of(text, ".")) {
        const std::string_view fraction = take_run(text, kDigits);
        Micros place = kSecond;
        for (const char digit : fraction) {
            place /= 10;
            time += (digit - '0') * place;
        }
        if (fraction.empty() || fraction.find_first_not_of('0', 6) != std::string_view::npos) {
            return std::nullopt;
        }
    }
    return time;
}

// How far a zone is ahead of UTC.
std::optional<Micros> parse_zone(std::string_view text) {
    if (text.empty() || equals_in_any_case(text, "z") || equals_in_any_case(text, "utc") ||
        equals_in_any_case(text, "gmt")) {
        return 0;
    }
    const Micros sign = text.front() == '-' ? -1 : 1;
    const auto hours = take_one_of(text, "+-") ? take_small(text, 15) : std::nullopt;
    const auto minutes = take_one_of(text, ":") || !text.empty() ? take_small(text, 59) : 0;
    if (!hours || !minutes || !text.empty()) {
        return std::nullopt;
    }
    return sign * (*hours * 60 + *minutes) * kMinute;
}

}  // namespace

std::optional<std::int64_t> parse_whole_number(std::string_view text) {
    return text.starts_with('-') ? std::nullopt : parse_integer(text);
}

std::optional<Micros> parse_duration(std::string_view text) {
    struct Unit {
        std::array<std::string_view, 4> names;
        Micros length;
    };
    static constexpr std::array<Unit, 4> kUnits = {{
        {{"us", "usec", "microsecond", "microseconds"}, 1},
        {{"ms", "msec", "millisecond", "milliseconds"}, kMillisecond},
        {{"s", "sec", "second", "seconds"}, kSecond},
        {{"min", "mins", "minute", "minutes"}, kMinute},
    }};
    const auto number = parse_whole_number(take_run(text, kDigits));
    for (const Unit& unit : kUnits) {
        for (const std::string_view name : unit.names) {
            if (number && *number <= INT64_MAX / unit.length &&
                equals_in_any_case(trim(text), name)) {
                return *number * unit.length;
            }
        }
    }
    return std::nullopt;
}

std::optional<Micros> parse_instant(std::string_view text) {
    if (const auto milliseconds = parse_whole_number(text)) {
        // Fewer digits are more likely seconds, or a date without hyphens, than the early 1970s.
        const bool plausible = *milliseconds == 0 || (text.size() >= 12 && text.size() <= 13);
        return plausible ? std::optional(*milliseconds * kMillisecond) : std::nullopt;
    }
    const auto date = take_date(text);
    const bool has_t = take_one_of(text, "Tt");
    const bool has_space = !take_run(text, " \t").empty();
    const bool has_time = has_t || (has_space && text.find_first_of(kDigits) == 0);
    const auto time = has_time ? take_time_of_day(text) : 0;
    const auto zone = parse_zone(trim(text));
    if (!date || !time || !zone) {
        return std::nullopt;
    }
    return *date + *time - *zone;
}

}  // namespace idgen
