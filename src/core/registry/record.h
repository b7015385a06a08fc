// What a registry keeps for a node number, and its form as text.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/registry/timing.h"

namespace idgen::registry {

inline constexpr std::int64_t kMaxNumber = INT32_MAX;

// Up to 128 characters of UTF-8, terminated.
class NodeName {
  public:
    // Nothing if the text is empty or too long, or has a control character.
    static std::optional<NodeName> from(std::string_view text);

    [[nodiscard]] const char* c_str() const { return bytes_.data(); }
    bool operator==(const NodeName&) const = default;

  private:
    std::array<char, 128 * 4 + 1> bytes_{};
};

// kUnknown marks a record that this release cannot read. Its number is left alone.
enum class Assignment { kSticky, kDisposable, kReleased, kUnknown };

const char* assignment_name(Assignment assignment);
Assignment parse_assignment(std::string_view text);

struct NodeRecord {
    NodeName name{};
    Assignment assignment = Assignment::kUnknown;
    std::int64_t holder = 0;  // random for each start of a server
    std::int64_t place = 0;   // two servers with the same one cannot be running at once
    Micros last_report = 0;   // the holder's clock
    Micros steady_since =
        0;               // the registry's time when the holder joined or its clock last stepped
    Micros horizon = 0;  // above the time in every ID with this number

    bool operator==(const NodeRecord&) const = default;
};

// A record as a registry returned it.
struct Entry {
    std::int64_t number = 0;
    NodeRecord record{};
    std::int64_t version = 0;  // changes with every write
    Micros written_at = 0;     // the registry's clock
    bool is_live = false;
};

// A sticky holder's copy of its record.
struct LocalRecord {
    std::int64_t number = 0;
    std::int64_t origin = 0;  // a digest of the registry's address and the data directory
    NodeRecord record{};

    bool operator==(const LocalRecord&) const = default;
};

// Lines of "key=value", of which the first is "format=1". A reader skips keys that it does not
// know, so a later release needs another format only for what an earlier one must not overwrite.
using RecordText = std::array<char, 1024>;

std::string_view format_record(const NodeRecord& record, RecordText& text);
std::string_view format_local_record(const LocalRecord& local, RecordText& text);

// Anything but a whole record gives kUnknown, or nothing.
NodeRecord parse_record(std::string_view text);
std::optional<LocalRecord> parse_local_record(std::string_view text);

}  // namespace idgen::registry
