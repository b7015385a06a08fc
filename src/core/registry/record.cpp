#include "core/registry/record.h"

#include <algorithm>
#include <charconv>

#include "core/ascii.h"

namespace idgen::registry {
namespace {

constexpr std::string_view kFirstLine = "format=1\n";
constexpr std::array<const char*, 4> kAssignments = {"sticky", "disposable", "released", "unknown"};

// A RecordText has room for the longest name and every number.
class Writer {
  public:
    explicit Writer(RecordText& text) : begin_(text.data()), end_(text.data()) { add(kFirstLine); }

    void line(std::string_view key, std::string_view value) {
        add(key);
        add("=");
        add(value);
        add("\n");
    }

    void line(std::string_view key, std::int64_t value) {
        std::array<char, 20> digits{};
        const char* last = std::to_chars(digits.begin(), digits.end(), value).ptr;
        line(key, std::string_view(digits.data(), last));
    }

    void lines(const NodeRecord& record) {
        line("name", record.name.c_str());
        line("assignment", assignment_name(record.assignment));
        line("holder", record.holder);
        line("place", record.place);
        line("last_report", record.last_report);
        line("steady_since", record.steady_since);
        line("horizon", record.horizon);
    }

    [[nodiscard]] std::string_view text() const { return {begin_, end_}; }

  private:
    void add(std::string_view part) { end_ = std::copy(part.begin(), part.end(), end_); }

    char* begin_;
    char* end_;
};

// Empty unless a complete line has the key, so a text that was cut short gives no lower horizon.
std::string_view value_of(std::string_view text, std::string_view key) {
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
        if (text.starts_with(key) && text[key.size()] == '=') {
            return text.substr(key.size() + 1, end - key.size() - 1);
        }
        text.remove_prefix(end + 1);
    }
    return {};
}

}  // namespace

std::optional<NodeName> NodeName::from(std::string_view text) {
    NodeName name;
    const auto starts_character = [](unsigned char c) { return (c & 0xC0U) != 0x80U; };
    const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7F; };
    if (text.empty() || text.size() >= name.bytes_.size() ||
        std::count_if(text.begin(), text.end(), starts_character) > 128 ||
        std::any_of(text.begin(), text.end(), is_control)) {
        return std::nullopt;
    }
    std::copy(text.begin(), text.end(), name.bytes_.begin());
    return name;
}

const char* assignment_name(Assignment assignment) {
    return kAssignments[static_cast<std::size_t>(assignment)];
}

Assignment parse_assignment(std::string_view text) {
    // The last name stands for every other text too.
    const auto* found = std::find(kAssignments.begin(), kAssignments.end() - 1, text);
    return static_cast<Assignment>(found - kAssignments.begin());
}

std::string_view format_record(const NodeRecord& record, RecordText& text) {
    Writer writer(text);
    writer.lines(record);
    return writer.text();
}

std::string_view format_local_record(const LocalRecord& local, RecordText& text) {
    Writer writer(text);
    writer.line("number", local.number);
    writer.line("origin", local.origin);
    writer.lines(local.record);
    return writer.text();
}

NodeRecord parse_record(std::string_view text) {
    const auto name = NodeName::from(value_of(text, "name"));
    const Assignment assignment = parse_assignment(value_of(text, "assignment"));
    const auto holder = parse_integer(value_of(text, "holder"));
    const auto place = parse_integer(value_of(text, "place"));
    const auto last_report = parse_integer(value_of(text, "last_report"), 0, kLatestTime);
    const auto steady_since = parse_integer(value_of(text, "steady_since"), 0, kLatestTime);
    const auto horizon = parse_integer(value_of(text, "horizon"), 0, kLatestTime);
    if (!text.starts_with(kFirstLine) || !name || assignment == Assignment::kUnknown || !holder ||
        !place || !last_report || !steady_since || !horizon) {
        return {};
    }
    return {*name, assignment, *holder, *place, *last_report, *steady_since, *horizon};
}

std::optional<LocalRecord> parse_local_record(std::string_view text) {
    const auto number = parse_integer(value_of(text, "number"), 0, kMaxNumber);
    const auto origin = parse_integer(value_of(text, "origin"));
    const NodeRecord record = parse_record(text);
    if (!number || !origin || record.assignment != Assignment::kSticky) {
        return std::nullopt;
    }
    return LocalRecord{*number, *origin, record};
}

}  // namespace idgen::registry
