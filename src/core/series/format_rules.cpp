#include "core/series/format_rules.h"

#include <algorithm>
#include <array>

#include "core/series/field.h"

namespace idgen {
namespace {

using FieldCounts = std::array<int, Field::kInvalid>;

const char* period_problem(const FieldCounts& seen, Period period, YearStart start) {
    const bool has_year = seen[Field::kYear] > 0;
    const bool has_fiscal_year = seen[Field::kFiscalYear] + seen[Field::kFiscalYearEnd] > 0;
    const bool has_month = seen[Field::kMonth] > 0;
    const bool has_day = seen[Field::kDay] > 0;
    if (period >= Period::kYear && !has_year && !has_fiscal_year) {
        return "Without {YYYY} or {YY}, it would repeat in another year.";
    }
    if (period >= Period::kMonth && !has_month) {
        return "Without {MM}, it would repeat in another month.";
    }
    if (period == Period::kDay && !has_day) {
        return "Without {DD}, it would repeat on another day.";
    }
    // One kind of year tells the other if the text shows on which side of the start its date is.
    const bool shows_side = start == YearStart{} || (has_month && (has_day || start.day == 1));
    if (period == Period::kYear && !has_fiscal_year && !shows_side) {
        return "Without {FY} or {FYE}, it would repeat in the next fiscal year.";
    }
    if (period == Period::kMonth && !has_year && !shows_side) {
        return "Without {YYYY} or {YY}, it would repeat in the month in which the year starts.";
    }
    return nullptr;
}

std::int64_t highest_of_width(std::size_t width) {
    constexpr std::size_t kDigitsThatFit = 18;
    if (width > kDigitsThatFit) {
        return INT64_MAX;
    }
    std::int64_t highest = 0;
    for (std::size_t i = 0; i < width; ++i) {
        highest = highest * 10 + 9;
    }
    return highest;
}

// For two fields of varying width that have only digits between them.
void note_neighbours(const Field& left, const Field& right, FormatFacts& facts) {
    const Field& number = left.kind == Field::kNumber ? left : right;
    if (number.kind != Field::kNumber) {
        facts.ambiguity =
            "Put a separator between the parts of the scope and the label, or 1 and 11 look like "
            "11 and 1.";
    } else if (number.width == 0) {
        facts.ambiguity =
            "Give {N} a width, as in {N:5}, or a separator. Otherwise number 11 of scope 1 looks "
            "like number 1 of scope 11.";
    } else {
        facts.highest_number = highest_of_width(number.width);
    }
}

}  // namespace

const char* format_problem(std::string_view format, Period period, YearStart start) {
    if (format.size() > kMaxFormatBytes) {
        return "A format has at most 256 bytes.";
    }
    FieldCounts seen{};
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
    if (seen[Field::kLabel] > 1) {
        return "A format has at most one {LABEL}.";
    }
    return period_problem(seen, period, start);
}

FormatFacts format_facts(std::string_view format) {
    FormatFacts facts;
    std::optional<Field> unended;
    while (!format.empty()) {
        const Field field = take_field(format);
        facts.scope_parts = std::max(facts.scope_parts, field.part);
        facts.has_label = facts.has_label || field.kind == Field::kLabel;
        if (field.kind == Field::kNumber || field.kind == Field::kScope ||
            field.kind == Field::kLabel) {
            if (unended) {
                note_neighbours(*unended, field, facts);
            }
            unended = field;
        } else if (field.text.find_first_not_of("0123456789") != std::string_view::npos) {
            unended.reset();
        }
    }
    return facts;
}

std::string_view default_format(Period period) {
    constexpr std::array kFormats = {"{N}", "{FY}-{N}", "{YYYY}-{MM}-{N}", "{YYYY}-{MM}-{DD}-{N}"};
    return kFormats[static_cast<std::size_t>(period)];
}

}  // namespace idgen
