#include "core/series/format.h"

#include <array>

#include "core/ascii.h"
#include "core/series/field.h"
#include "core/series/luhn.h"

namespace idgen {
namespace {

std::string_view text_in(const Field& field, const FormatValues& values) {
    if (field.kind == Field::kLabel) {
        return values.label;
    }
    if (field.kind != Field::kScope) {
        return field.text;
    }
    IDGEN_ASSERT(field.part <= std::max<std::size_t>(values.scope_parts.size(), 1));
    return field.part == 0 || values.scope_parts.empty() ? values.scope
                                                         : values.scope_parts[field.part - 1];
}

std::int64_t number_in(const Field& field, const FormatValues& values) {
    const auto year = [&](int whole) { return field.width == 2 ? whole % 100 : whole; };
    switch (field.kind) {
        case Field::kYear:
            return year(values.date.year);
        case Field::kFiscalYear:
            return year(first_year_of(values.date, values.year_start));
        case Field::kFiscalYearEnd:
            return year(last_year_of(values.date, values.year_start));
        case Field::kMonth:
            return values.date.month;
        case Field::kDay:
            return values.date.day;
        default:
            return values.number;
    }
}

// Calls `emit` with each byte of the text. A `number_width` replaces the format's.
template <typename Emit>
void render(std::string_view format, const FormatValues& values, Emit emit,
            std::size_t number_width = 0) {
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
        if (field.kind == Field::kText || field.kind == Field::kScope ||
            field.kind == Field::kLabel) {
            put(text_in(field, values));
        } else if (field.kind == Field::kLuhn) {
            const char digit = luhn.check_digit();
            put({&digit, 1});
        } else {
            std::array<char, kMaxNumberWidth> digits{};
            const char* end =
                std::to_chars(digits.begin(), digits.end(), number_in(field, values)).ptr;
            const auto size = static_cast<std::size_t>(end - digits.data());
            const std::size_t width =
                field.kind == Field::kNumber && number_width > 0 ? number_width : field.width;
            for (std::size_t i = size; i < width; ++i) {
                put("0");
            }
            put({digits.data(), size});
        }
    }
}

// Reads one text, given how its room is shared between the number and the label.
class Reader {
  public:
    Reader(std::string_view format, std::string_view text, const FormatValues& known,
           std::size_t number_width, std::size_t label_size)
        : format_(format), text_(text), values_(known), number_width_(number_width) {
        std::size_t offset = 0;
        while (!format.empty()) {
            const Field field = take_field(format);
            const std::size_t size = field.kind == Field::kNumber ? number_width
                                     : field.kind == Field::kLabel
                                         ? label_size
                                         : field.width + text_in(field, known).size();
            take(field, text.substr(offset, size));
            offset += size;
        }
    }

    // For a part of the date that is not shown, it tries one on each side of the year's start.
    std::optional<FormatValues> values() {
        const int first_year = year_.value_or(values_.date.year);
        for (const int year : {first_year, first_year + 1}) {
            for (const int month : {month_.value_or(1), 12}) {
                for (const int day : {day_.value_or(1), values_.year_start.day}) {
                    values_.date = {year, month, day};
                    if (year >= kFirstYear && year <= kLastYear && month >= 1 && month <= 12 &&
                        day >= 1 && day <= 31 && gives_text()) {
                        return values_;
                    }
                }
            }
        }
        return std::nullopt;
    }

  private:
    // Anything that is no number is read as 0, and then fails the comparison.
    void take(const Field& field, std::string_view text) {
        const std::int64_t number = parse_integer(text, 0).value_or(0);
        if (field.kind == Field::kNumber) {
            values_.number = number;
        } else if (field.kind == Field::kLabel) {
            values_.label = text;
        } else if (field.kind == Field::kMonth) {
            month_ = static_cast<int>(number);
        } else if (field.kind == Field::kDay) {
            day_ = static_cast<int>(number);
        } else if (field.kind == Field::kYear || field.kind == Field::kFiscalYear ||
                   field.kind == Field::kFiscalYearEnd) {
            take_year(field, static_cast<int>(number));
        }
    }

    // Keeps a year that is the date's, or the one before it.
    void take_year(const Field& field, int year) {
        if (field.width == 2) {
            constexpr int kYearsAhead = 20;
            const int latest = values_.date.year + kYearsAhead;
            year = latest - (latest + 100 - year) % 100;
        }
        if (field.width == 4 || !year_) {
            const bool is_next_year =
                field.kind == Field::kFiscalYearEnd && values_.year_start != YearStart{};
            year_ = year - (is_next_year ? 1 : 0);
        }
    }

    [[nodiscard]] bool gives_text() const {
        std::size_t size = 0;
        bool is_same = true;
        const auto compare = [&](char c) {
            is_same = is_same && size < text_.size() && to_lower(text_[size]) == to_lower(c);
            ++size;
        };
        render(format_, values_, compare, number_width_);
        return is_same && size == text_.size();
    }

    std::string_view format_;
    std::string_view text_;
    FormatValues values_;
    std::size_t number_width_;
    std::optional<int> year_;
    std::optional<int> month_;
    std::optional<int> day_;
};

std::optional<FormatValues> read_whole(std::string_view format, std::string_view text,
                                       const FormatValues& known) {
    std::size_t fixed = 0;
    std::size_t width = 0;
    bool has_label = false;
    for (std::string_view rest = format; !rest.empty();) {
        const Field field = take_field(rest);
        if (field.kind == Field::kNumber) {
            width = std::max<std::size_t>(field.width, 1);
        } else if (field.kind == Field::kLabel) {
            has_label = true;
        } else {
            fixed += field.width + text_in(field, known).size();
        }
    }
    if (text.size() <= fixed) {
        return std::nullopt;
    }
    const std::size_t room = text.size() - fixed;
    // The label may have changed since, so any will do. The format's own width is tried first.
    for (std::size_t i = 0; i < kMaxNumberWidth; ++i) {
        const std::size_t digits = (width - 1 + i) % kMaxNumberWidth + 1;
        if (digits == room || (has_label && digits < room)) {
            if (const auto values = Reader(format, text, known, digits, room - digits).values()) {
                return values;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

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
                                           const FormatValues& known) {
    const std::optional<FormatValues> values = read_whole(format, text, known);
    return values || trim(text) == text ? values : read_whole(format, trim(text), known);
}

}  // namespace idgen
