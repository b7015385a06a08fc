#include "core/series/format.h"

#include <array>

#include "core/ascii.h"
#include "core/series/luhn.h"

namespace idgen {
namespace {

constexpr std::int64_t kMaxWidth = 32;

struct Field {
    enum Kind { kText, kNumber, kYear, kShortYear, kMonth, kDay, kScope, kLuhn, kInvalid };

    Kind kind;
    std::size_t width = 0;    // in digits; for kNumber, the least
    std::string_view text{};  // of kText; for kInvalid, a terminated sentence
};

Field invalid(const char* problem) {
    return {Field::kInvalid, 0, problem};
}

Field field_named(std::string_view name) {
    constexpr std::array<std::pair<std::string_view, Field>, 7> kFields = {{
        {"n", {Field::kNumber, 1}},
        {"yyyy", {Field::kYear, 4}},
        {"yy", {Field::kShortYear, 2}},
        {"mm", {Field::kMonth, 2}},
        {"dd", {Field::kDay, 2}},
        {"scope", {Field::kScope}},
        {"luhn", {Field::kLuhn, 1}},
    }};
    for (const auto& [known, field] : kFields) {
        if (equals_in_any_case(name, known)) {
            return field;
        }
    }
    const std::size_t colon = name.find(':');
    if (colon == std::string_view::npos || !equals_in_any_case(trim(name.substr(0, colon)), "n")) {
        return invalid(
            "The fields are {N}, {N:width}, {YYYY}, {YY}, {MM}, {DD}, {SCOPE} and {LUHN}.");
    }
    const auto width = parse_integer(trim(name.substr(colon + 1)), 1, kMaxWidth);
    return width ? Field{Field::kNumber, static_cast<std::size_t>(*width)}
                 : invalid("The width of {N:width} is a number from 1 to 32.");
}

// Takes the first field off a format that is not empty.
Field take_field(std::string_view& format) {
    const std::string_view rest = format;
    const auto is_brace = [](char c) { return c == '{' || c == '}'; };
    if (!is_brace(rest[0])) {
        format.remove_prefix(std::find_if(rest.begin(), rest.end(), is_brace) - rest.begin());
        return {Field::kText, 0, rest.substr(0, rest.size() - format.size())};
    }
    if (rest.size() > 1 && rest[1] == rest[0]) {
        format.remove_prefix(2);
        return {Field::kText, 0, rest.substr(0, 1)};
    }
    const std::size_t end = rest.find('}');
    if (end == 0 || end == std::string_view::npos) {
        format = {};
        return invalid("A brace has no partner. For a brace itself, write {{ or }}.");
    }
    format.remove_prefix(end + 1);
    return field_named(trim(rest.substr(1, end - 1)));
}

std::int64_t number_in(Field::Kind kind, const FormatValues& values) {
    switch (kind) {
        case Field::kYear:
            return values.date.year;
        case Field::kShortYear:
            return values.date.year % 100;
        case Field::kMonth:
            return values.date.month;
        case Field::kDay:
            return values.date.day;
        default:
            return values.number;
    }
}

// Calls `emit` with each byte of the text.
template <typename Emit>
void render(std::string_view format, const FormatValues& values, Emit emit) {
    IDGEN_ASSERT(values.number >= 0);
    Luhn luhn;
    const auto put = [&](std::string_view text) {
        for (const char c : text) {
            luhn.add(c);
            emit(c);
        }
    };
    while (!format.empty()) {
        const Field field = take_field(format);
        if (field.kind == Field::kText || field.kind == Field::kScope) {
            put(field.kind == Field::kText ? field.text : values.scope);
        } else if (field.kind == Field::kLuhn) {
            const char digit = luhn.check_digit();
            put({&digit, 1});
        } else {
            std::array<char, kMaxWidth> digits{};
            const char* end =
                std::to_chars(digits.begin(), digits.end(), number_in(field.kind, values)).ptr;
            const auto size = static_cast<std::size_t>(end - digits.data());
            for (std::size_t i = size; i < field.width; ++i) {
                put("0");
            }
            put({digits.data(), size});
        }
    }
}

int year_near(int near_year, int last_digits) {
    constexpr int kYearsAhead = 20;
    const int latest = near_year + kYearsAhead;
    return latest - (latest + 100 - last_digits) % 100;
}

bool renders_as(std::string_view format, const FormatValues& values, std::string_view text) {
    std::size_t size = 0;
    bool is_same = true;
    render(format, values, [&](char c) {
        is_same = is_same && size < text.size() && text[size] == c;
        ++size;
    });
    return is_same && size == text.size();
}

}  // namespace

const char* format_problem(std::string_view format, Period period) {
    if (format.size() > kMaxFormatBytes) {
        return "A format has at most 256 bytes.";
    }
    std::array<int, Field::kInvalid> seen{};
    while (!format.empty()) {
        const Field field = take_field(format);
        if (field.kind == Field::kInvalid) {
            return field.text.data();
        }
        if (field.kind == Field::kLuhn && seen[Field::kNumber] == 0) {
            return "{LUHN} checks the digits before it, so it must come after {N}.";
        }
        ++seen[field.kind];
    }
    if (seen[Field::kNumber] != 1) {
        return "A format has exactly one {N}.";
    }
    if (period >= Period::kYear && seen[Field::kYear] + seen[Field::kShortYear] == 0) {
        return "Without {YYYY} or {YY}, it would repeat in another year.";
    }
    if (period >= Period::kMonth && seen[Field::kMonth] == 0) {
        return "Without {MM}, it would repeat in another month.";
    }
    if (period == Period::kDay && seen[Field::kDay] == 0) {
        return "Without {DD}, it would repeat on another day.";
    }
    return nullptr;
}

std::string_view default_format(Period period) {
    constexpr std::array kFormats = {"{N}", "{YYYY}-{N}", "{YYYY}-{MM}-{N}",
                                     "{YYYY}-{MM}-{DD}-{N}"};
    return kFormats[static_cast<std::size_t>(period)];
}

std::size_t formatted_size(std::string_view format, const FormatValues& values) {
    std::size_t size = 0;
    render(format, values, [&](char) { ++size; });
    return size;
}

void write_formatted(std::string_view format, const FormatValues& values, std::span<char> target) {
    std::size_t size = 0;
    render(format, values, [&](char c) { target[size++] = c; });
}

std::optional<FormatValues> read_formatted(std::string_view format, std::string_view text,
                                           std::string_view scope, int near_year) {
    FormatValues values{0, {near_year, 1, 1}, scope};
    const std::size_t shortest = formatted_size(format, values);
    if (text.size() < shortest) {
        return std::nullopt;
    }

    // Anything that is no number is read as 0, and then fails the comparison at the end.
    std::size_t offset = 0;
    bool has_whole_year = false;
    for (std::string_view rest = format; !rest.empty();) {
        const Field field = take_field(rest);
        const std::size_t size = field.width + field.text.size() +
                                 (field.kind == Field::kScope ? scope.size() : 0) +
                                 (field.kind == Field::kNumber ? text.size() - shortest : 0);
        const std::int64_t number = parse_integer(text.substr(offset, size), 0).value_or(0);
        offset += size;
        if (field.kind == Field::kNumber) {
            values.number = number;
        } else if (field.kind == Field::kYear) {
            values.date.year = static_cast<int>(number);
            has_whole_year = true;
        } else if (field.kind == Field::kShortYear && !has_whole_year) {
            values.date.year = year_near(near_year, static_cast<int>(number));
        } else if (field.kind == Field::kMonth) {
            values.date.month = static_cast<int>(number);
        } else if (field.kind == Field::kDay) {
            values.date.day = static_cast<int>(number);
        }
    }
    const Date date = values.date;
    const bool is_date = date.year >= kFirstYear && date.year <= kLastYear && date.month >= 1 &&
                         date.month <= 12 && date.day >= 1 && date.day <= 31;
    if (!is_date || !renders_as(format, values, text)) {
        return std::nullopt;
    }
    return values;
}

}  // namespace idgen
