#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "core/series/format.h"
#include "core/series/luhn.h"

namespace idgen {
namespace {

std::string text_of(std::string_view format, const FormatValues& values) {
    std::string text(formatted_size(format, values), '?');
    write_formatted(format, values, text);
    return text;
}

// Any mixture of fields, around one {N}. Digits in the text and the scope invite confusion.
std::string any_format() {
    const auto some = [] {
        std::string text;
        for (int i = *rc::gen::inRange(0, 6); i > 0; --i) {
            text +=
                *rc::gen::element<std::string>("{YYYY}", "{YY}", "{FY}", "{FYE:2}", "{MM}", "{DD}",
                                               "{SCOPE}", "0", "19", "-", "{{", "}}", "é");
        }
        return text;
    };
    const std::string before = some();
    const auto number = *rc::gen::element<std::string>("{N}", "{N:4}", "{N:32}", "{N}{LUHN}");
    return before + number + some();
}

std::int64_t any_number() {
    return *rc::gen::oneOf(rc::gen::inRange<std::int64_t>(0, 200),
                           rc::gen::nonNegative<std::int64_t>(), rc::gen::just(INT64_MAX));
}

// Within the century that {YY} can tell apart.
Date any_date() {
    return date_of(*rc::gen::resize(100, rc::gen::inRange<Day>(-15000, 15000))).value_or(Date{});
}

YearStart any_start() {
    return *rc::gen::element(YearStart{}, YearStart{4, 1}, YearStart{4, 6}, YearStart{1, 2},
                             YearStart{12, 31});
}

std::int64_t number_in(std::string_view format, std::string_view text) {
    const auto read = read_formatted(format, text, {0, {2026, 1, 1}, ""});
    return read ? read->number : -1;
}

TEST(SeriesFormat, WritesEachField) {
    const FormatValues values{42, {2026, 3, 9}, "{N}"};
    EXPECT_EQ(text_of("INV-{YYYY}-{N:4}", values), "INV-2026-0042");
    EXPECT_EQ(text_of("{yy}{MM}{ DD }/{N:1}", values), "260309/42");
    EXPECT_EQ(text_of("{{{SCOPE}}}{N}", values), "{{N}}42");
    EXPECT_EQ(text_of("7992-{N}{LUHN}", {739871, {}, ""}), "7992-7398713");
    const std::array<std::string_view, 2> parts = {"a", "b"};
    EXPECT_EQ(text_of("{SCOPE2}{scope1}{LABEL}/{FY}-{FYE:2}/{N}",
                      {7, {2026, 3, 9}, "", parts, "X", {4, 1}}),
              "baX/2025-26/7");
    EXPECT_EQ(text_of("{SCOPE1}/{FY}-{FYE}/{N}", values), "{N}/2026-2026/42");
}

TEST(SeriesFormat, RefusesWhatIsNoFormat) {
    for (const char* format : {"", "text", "{}", "{N", "N}", "{N}}", "{{N}}", "{N}{N}", "{N:}",
                               "{N:0}", "{N:33}", "{N:-1}", "{MM:2}{N}", "{LUHN}{N}", "{N{N}}",
                               "{SCOPE0}{N}", "{SCOPE10}{N}", "{FY:3}{N}", "{LABEL}{LABEL}{N}"}) {
        EXPECT_NE(format_problem(format, Period::kNone), nullptr) << format;
    }
    EXPECT_EQ(format_problem(std::string(253, 'x') + "{N}", Period::kNone), nullptr);
    EXPECT_NE(format_problem(std::string(254, 'x') + "{N}", Period::kNone), nullptr);
}

TEST(SeriesFormat, ReadsATextAsPeopleTypeIt) {
    for (const char* text : {"A2026-0042", "a2026-42", " A2026-000042\t"}) {
        EXPECT_EQ(number_in("A{YYYY}-{N:4}", text), 42) << text;
    }
    EXPECT_EQ(number_in("{LABEL}-{N}", "X-1-42"), 42);
    EXPECT_EQ(number_in("{LABEL}{N:3}", "X1042"), 42);
    EXPECT_EQ(number_in("{N}/{LABEL}", "42/7"), 42);
}

TEST(SeriesFormat, ReadsNoOtherText) {
    for (const char* text : {"2026-", "2026-004x", "2026--042", "0000-0042", "2026/0042",
                             "2026-9223372036854775808", ""}) {
        EXPECT_EQ(number_in("{YYYY}-{N:4}", text), -1) << text;
    }
    EXPECT_EQ(number_in("{MM}{N}", "131"), -1);
    EXPECT_EQ(number_in("{N}{LUHN}", "79927398710"), -1);
}

TEST(SeriesFormat, KnowsWhenScopesRunTogether) {
    for (const char* format : {"{SCOPE}{N}", "{N}1{YY}{LABEL}", "{SCOPE1}{SCOPE2}-{N:4}"}) {
        EXPECT_NE(format_facts(format).ambiguity, nullptr) << format;
    }
    for (const auto& [format, highest] : {std::pair<const char*, std::int64_t>{"{SCOPE}{N:3}", 999},
                                          {"{N:18}0{LABEL}", 999'999'999'999'999'999},
                                          {"{SCOPE}{N:19}", INT64_MAX},
                                          {"{SCOPE}-1{N:3}", INT64_MAX}}) {
        EXPECT_EQ(format_facts(format).ambiguity, nullptr) << format;
        EXPECT_EQ(format_facts(format).highest_number, highest) << format;
    }
}

// So no two numbers, and no two periods, share a text.
RC_GTEST_PROP(SeriesFormat, AnAcceptedFormatShowsItsNumberAndPeriod, ()) {
    const std::string format = any_format();
    const auto scope = *rc::gen::element<std::string>("", "1", "0012", "{N}");
    const YearStart start = any_start();
    const FormatValues values{any_number(), any_date(), scope, {}, {}, start};
    const auto read =
        read_formatted(format, text_of(format, values), {0, {2025, 1, 1}, scope, {}, {}, start});
    RC_ASSERT(format_problem(format, Period::kNone) == nullptr);
    RC_ASSERT(read.has_value());
    const FormatValues found = read.value_or(FormatValues{});
    RC_ASSERT(found.number == values.number);
    for (const Period period : {Period::kYear, Period::kMonth, Period::kDay}) {
        if (format_problem(format, period, start) == nullptr) {
            RC_ASSERT(period_start(period, found.date, start) ==
                      period_start(period, values.date, start));
        }
    }
}

bool repeats_in_three_years(std::string_view format, Period period, YearStart start) {
    std::map<std::string, Day> periods;
    for (Day day = 0; day < 3 * 366; ++day) {
        const Date date = date_of(day).value_or(Date{});
        const Day first = period_start(period, date, start);
        if (periods.emplace(text_of(format, {1, date, "", {}, {}, start}), first).first->second !=
            first) {
            return true;
        }
    }
    return false;
}

RC_GTEST_PROP(SeriesFormat, AFormatIsRefusedExactlyIfItRepeats, ()) {
    const std::string format = any_format();
    const YearStart start = any_start();
    const Period period = *rc::gen::element(Period::kYear, Period::kMonth, Period::kDay);
    RC_ASSERT((format_problem(format, period, start) != nullptr) ==
              repeats_in_three_years(format, period, start));
    RC_ASSERT(format_problem(default_format(period), period, start) == nullptr);
}

RC_GTEST_PROP(Luhn, CatchesAnyOneWrongDigit, ()) {
    std::string text = text_of("{YYYY}{N}{LUHN}", {any_number(), any_date(), ""});
    RC_ASSERT(is_luhn_valid(text));
    char& digit = text[*rc::gen::inRange<std::size_t>(0, text.size())];
    digit = static_cast<char>('0' + (digit - '0' + *rc::gen::inRange(1, 10)) % 10);
    RC_ASSERT_FALSE(is_luhn_valid(text));
}

TEST(Period, AYearStartsOnADayThatEveryYearHas) {
    EXPECT_EQ(parse_year_start(" 4 - 06 "), (YearStart{4, 6}));
    for (const char* text : {"", "04", "02-29", "04-31", "13-01", "0-1", "2026-04-01", "04/01"}) {
        EXPECT_FALSE(parse_year_start(text)) << text;
    }
}

TEST(Period, CountsDaysAsTheServerDoes) {
    EXPECT_EQ(period_start(Period::kYear, {2000, 12, 31}), 0);
    EXPECT_EQ(period_start(Period::kMonth, {2000, 3, 31}), 60);
    EXPECT_EQ(period_start(Period::kDay, {1970, 1, 1}), -10957);
    EXPECT_EQ(date_of(-730119), (Date{1, 1, 1}));
    EXPECT_EQ(date_of(2921939), (Date{9999, 12, 31}));
    for (const Day day : {-730120, 2921940, INT32_MIN, INT32_MAX}) {
        EXPECT_FALSE(date_of(day)) << day;
    }
}

}  // namespace
}  // namespace idgen
