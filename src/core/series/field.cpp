#include "core/series/field.h"

#include <array>

#include "core/ascii.h"

namespace idgen {
namespace {

Field invalid(const char* problem) {
    return {.kind = Field::kInvalid, .text = problem};
}

Field field_named(std::string_view name) {
    constexpr std::array<std::pair<std::string_view, Field>, 10> kFields = {{
        {"n", {Field::kNumber}},
        {"yyyy", {Field::kYear, 4}},
        {"yy", {Field::kYear, 2}},
        {"fy", {Field::kFiscalYear, 4}},
        {"fye", {Field::kFiscalYearEnd, 4}},
        {"mm", {Field::kMonth, 2}},
        {"dd", {Field::kDay, 2}},
        {"scope", {Field::kScope}},
        {"label", {Field::kLabel}},
        {"luhn", {Field::kLuhn, 1}},
    }};
    for (const auto& [known, field] : kFields) {
        if (equals_in_any_case(name, known)) {
            return field;
        }
    }
    constexpr std::string_view kScope = "scope";
    if (equals_in_any_case(name.substr(0, kScope.size()), kScope)) {
        if (const auto part = parse_integer(name.substr(kScope.size()), 1, 9)) {
            return {.kind = Field::kScope, .part = static_cast<std::size_t>(*part)};
        }
    }
    return invalid(
        "The fields are {N}, {N:width}, {YYYY}, {YY}, {FY}, {FYE}, {MM}, {DD}, {SCOPE}, "
        "{SCOPE1} to {SCOPE9}, {LABEL} and {LUHN}.");
}

Field with_width(Field field, std::string_view digits) {
    field.width = static_cast<std::size_t>(parse_integer(digits, 1, kMaxNumberWidth).value_or(0));
    switch (field.kind) {
        case Field::kNumber:
            return field.width > 0 ? field
                                   : invalid("The width of {N:width} is a number from 1 to 32.");
        case Field::kFiscalYear:
        case Field::kFiscalYearEnd:
            return field.width == 2 || field.width == 4
                       ? field
                       : invalid("The width of {FY} and {FYE} is 2 or 4.");
        case Field::kInvalid:
            return field;
        default:
            return invalid("Only {N}, {FY} and {FYE} take a width.");
    }
}

}  // namespace

Field take_field(std::string_view& format) {
    const std::string_view rest = format;
    const auto is_brace = [](char c) { return c == '{' || c == '}'; };
    if (!is_brace(rest[0])) {
        format.remove_prefix(std::find_if(rest.begin(), rest.end(), is_brace) - rest.begin());
        return {.kind = Field::kText, .text = rest.substr(0, rest.size() - format.size())};
    }
    if (rest.size() > 1 && rest[1] == rest[0]) {
        format.remove_prefix(2);
        return {.kind = Field::kText, .text = rest.substr(0, 1)};
    }
    const std::size_t end = rest.find('}');
    if (end == 0 || end == std::string_view::npos) {
        format = {};
        return invalid("A brace has no partner. For a brace itself, write {{ or }}.");
    }
    format.remove_prefix(end + 1);
    const std::string_view inside = rest.substr(1, end - 1);
    const std::size_t colon = inside.find(':');
    const Field field = field_named(trim(inside.substr(0, colon)));
    return colon == std::string_view::npos ? field
                                           : with_width(field, trim(inside.substr(colon + 1)));
}

}  // namespace idgen
