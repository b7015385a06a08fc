#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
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
            text += *rc::gen::element<std::string>("{YYYY}", "{YY}", "{MM}", "{DD}", "{SCOPE}", "0",
                                                   "19", "-", "{{", "}}", "é");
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

TEST(SeriesFormat, WritesEachField) {
    const FormatValues values{42, {2026, 3, 9}, "{N}"};
    EXPECT_EQ(text_of("INV-{YYYY}-{N:4}", values), "INV-2026-0042");
    EXPECT_EQ(text_of("{yy}{MM}{ DD }/{N:1}", values), "260309/42");
    EXPECT_EQ(text_of("{{{SCOPE}}}{N}", values), "{{N}}42");
    EXPECT_EQ(text_of("7992-{N}{LUHN}", {739871, {}, ""}), "7992-7398713");
}

TEST(SeriesFormat, RefusesWhatIsNoFormat) {
    for (const char* format : {"", "text", "{}", "{N", "N}", "{N}}", "{{N}}", "{N}{N}", "{N:}",
                               "{N:0}", "{N:33}", "{N:-1}", "{MM:2}{N}", "{LUHN}{N}", "{N{N}}"}) {
        EXPECT_NE(format_problem(format, Period::kNone), nullptr) << format;
    }
    EXPECT_EQ(format_problem(std::string(253, 'x') + "{N}", Period::kNone), nullptr);
    EXPECT_NE(format_problem(std::string(254, 'x') + "{N}", Period::kNone), nullptr);
}

TEST(SeriesFormat, ReadsOnlyWhatItWrites) {
    for (const char* text : {"2026-042", "2026-00042", "2026-004x", "2026--042", "0000-0042",
                             "2026/0042", "2026-9223372036854775808", ""}) {
        EXPECT_FALSE(read_formatted("{YYYY}-{N:4}", text, "", 2026)) << text;
    }
    EXPECT_FALSE(read_formatted("{MM}{N}", "131", "", 2026));
    EXPECT_FALSE(read_formatted("{N}{LUHN}", "79927398710", "", 2026));
}

// So no two numbers, and no two periods, share a text.
RC_GTEST_PROP(SeriesFormat, AnAcceptedFormatShowsItsNumberAndPeriod, ()) {
    const std::string format = any_format();
    const auto scope = *rc::gen::element<std::string>("", "1", "0012", "{N}");
    const FormatValues values{any_number(), any_date(), scope};
    const auto read = read_formatted(format, text_of(format, values), scope, 2025);
    RC_ASSERT(format_problem(format, Period::kNone) == nullptr);
    RC_ASSERT(read.has_value());
    const FormatValues found = read.value_or(FormatValues{});
    RC_ASSERT(found.number == values.number);
    for (const Period period : {Period::kYear, Period::kMonth, Period::kDay}) {
        if (format_problem(format, period) == nullptr) {
            RC_ASSERT(period_start(period, found.date) == period_start(period, values.date));
        }
    }
}

RC_GTEST_PROP(SeriesFormat, AFormatIsRefusedExactlyIfItRepeats, ()) {
    const std::string format = any_format();
    const std::string first = text_of(format, {1, {2026, 1, 1}, ""});
    bool repeats = false;
    for (const auto& [period, next] : {std::pair{Period::kYear, Date{2027, 1, 1}},
                                       {Period::kMonth, {2026, 2, 1}},
                                       {Period::kDay, {2026, 1, 2}}}) {
        repeats = repeats || text_of(format, {1, next, ""}) == first;
        RC_ASSERT((format_problem(format, period) != nullptr) == repeats);
        RC_ASSERT(format_problem(default_format(period), period) == nullptr);
    }
}

RC_GTEST_PROP(Luhn, CatchesAnyOneWrongDigit, ()) {
    std::string text = text_of("{YYYY}{N}{LUHN}", {any_number(), any_date(), ""});
    RC_ASSERT(is_luhn_valid(text));
    char& digit = text[*rc::gen::inRange<std::size_t>(0, text.size())];
    digit = static_cast<char>('0' + (digit - '0' + *rc::gen::inRange(1, 10)) % 10);
    RC_ASSERT_FALSE(is_luhn_valid(text));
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
