#include "core/snowflake/layout_parser.h"

#include <array>

#include "core/ascii.h"
#include "core/snowflake/scanner.h"

namespace idgen {
namespace {

struct Preset {
    std::string_view name;
    std::string_view text;
};

// Stored IDs are decoded by these names, so an entry can never change.
constexpr std::array<Preset, 10> kPresets = {{
    {"default", "time=41,datacenter=5,worker=5,sequence=12"},
    {"twitter", "time=41,datacenter=5,worker=5,sequence=12,epoch=1288834974657"},
    {"leaf", "time=41,node=10,sequence=12,epoch=1288834974657"},
    {"pgedge", "time=41,node=10,sequence=12,epoch=1672531200000"},
    {"discord", "time=42,datacenter=5,worker=5,sequence=12,epoch=1420070400000"},
    {"instagram", "time=41,node=13,sequence=10,epoch=1314220021721"},
    {"sonyflake", "time=39,sequence=8,node=16,tick=10ms,epoch=1409529600000"},
    {"baidu", "time=28,node=22,sequence=13,tick=1s,epoch=1463673600000"},
    {"tagged", "rollbacks=2,time=41,node=8,sequence=12"},
    {"js", "time=41,node=4,sequence=8"},
}};

constexpr Micros kDefaultEpoch = 1577836800000 * kMillisecond;  // 2020-01-01

// snowflake_decode returns every field but the time as an int.
constexpr int kMaxSmallField = 31;

enum Key { kRollbacks, kTime, kDatacenter, kNode, kWorker, kSequence, kTick, kEpoch, kKeys };

constexpr std::array<std::string_view, kKeys> kKeyNames = {
    "rollbacks", "time", "datacenter", "node", "worker", "sequence", "tick", "epoch"};

class Parser {
  public:
    ParsedLayout parse(std::string_view text) {
        std::string_view rest = text;
        const std::string_view first = take_item(rest);
        if (!first.empty() && first.find('=') == std::string_view::npos) {
            if (!load_preset(first)) {
                return result_;
            }
            text = rest;
        }
        if (read_items(text)) {
            place_fields();
        }
        return result_;
    }

  private:
    static std::string_view take_item(std::string_view& text) {
        const std::size_t end = std::min(text.find(','), text.size());
        const std::string_view item = trim({text.data(), end});
        text.remove_prefix(std::min(end + 1, text.size()));
        return item;
    }

    bool fail(const char* problem, std::string_view item = {}) {
        result_.problem = problem;
        result_.item = item;
        return false;
    }

    bool load_preset(std::string_view name) {
        for (const Preset& preset : kPresets) {
            if (equals_in_any_case(name, preset.name)) {
                read_items(preset.text);
                max_bits_ = std::max(max_bits_, total_bits());
                given_ = {};
                has_preset_ = true;
                return true;
            }
        }
        return fail(
            "The presets are default, twitter, leaf, pgedge, discord, instagram, sonyflake, baidu, "
            "tagged and js.",
            name);
    }

    bool read_items(std::string_view text) {
        while (!text.empty()) {
            const std::string_view item = take_item(text);
            if (!item.empty() && !read_item(item)) {
                return false;
            }
        }
        return true;
    }

    bool read_item(std::string_view item) {
        const std::size_t equals = item.find('=');
        if (equals == std::string_view::npos) {
            return fail("After the preset, which comes first, every item is name=value.", item);
        }
        const std::string_view name = trim({item.data(), equals});
        const std::string_view value = trim({item.data() + equals + 1, item.size() - equals - 1});
        const auto key = static_cast<Key>(
            std::find_if(kKeyNames.begin(), kKeyNames.end(),
                         [&](std::string_view known) { return equals_in_any_case(name, known); }) -
            kKeyNames.begin());
        if (key == kKeys) {
            return fail(
                "The names are rollbacks, time, node, datacenter, worker, sequence, tick and "
                "epoch.",
                item);
        }
        if (given_[key]) {
            return fail("The name is given twice.", item);
        }
        given_[key] = true;
        if (given_[kNode] && (given_[kDatacenter] || given_[kWorker])) {
            return fail("A layout has either node, or datacenter and worker.", item);
        }
        const char* problem = key == kTick    ? set_tick(value)
                              : key == kEpoch ? set_epoch(value)
                                              : set_width(key, value);
        return problem == nullptr || fail(problem, item);
    }

    const char* set_tick(std::string_view value) {
        const auto tick = parse_duration(value);
        if (!tick || *tick == 0 || *tick > kDay) {
            return "A tick is a whole number of us, ms, s or min, above zero and at most a day.";
        }
        result_.layout.tick = *tick;
        return nullptr;
    }

    const char* set_epoch(std::string_view value) {
        const auto epoch = parse_instant(value);
        if (!epoch) {
            return "An epoch is written as 2024-01-01, 2024-01-01T08:00:00+08:00, or Unix "
                   "milliseconds.";
        }
        result_.layout.epoch = *epoch;
        return nullptr;
    }

    const char* set_width(Key key, std::string_view value) {
        const auto bits = parse_whole_number(value);
        if (!bits || *bits > 63) {
            return "A field's width is a whole number of bits, up to 63.";
        }
        // Over a preset, one way to write the node takes the place of the other.
        if (key == kNode) {
            bits_[kDatacenter] = bits_[kWorker] = 0;
        } else if (key == kDatacenter || key == kWorker) {
            bits_[kNode] = 0;
        }
        bits_[key] = static_cast<int>(*bits);
        if (rank_[key] == 0) {
            rank_[key] = has_preset_ ? rank_over_preset(key) : ++fields_;
        }
        return nullptr;
    }

    // A field that the preset lacks goes on top if it is `rollbacks`, and else where the node is.
    // Fields of equal rank lie in the order of their keys.
    [[nodiscard]] int rank_over_preset(Key key) const {
        return key == kRollbacks ? -1 : std::max(rank_[kNode], rank_[kWorker]);
    }

    [[nodiscard]] int total_bits() const {
        int total = 0;
        for (const int bits : bits_) {
            total += bits;
        }
        return total;
    }

    [[nodiscard]] Field place(Key key) const {
        int shift = 0;
        for (int other = 0; other < kTick; ++other) {
            if (rank_[other] > rank_[key] || (rank_[other] == rank_[key] && other > key)) {
                shift += bits_[other];
            }
        }
        const int bits = std::min(bits_[key], 63 - shift);
        return bits > 0 ? Field{bits, shift} : Field{};
    }

    bool place_fields() {
        if (total_bits() > max_bits_) {
            return fail("The fields are wider than 63 bits together.");
        }
        if (bits_[kDatacenter] + bits_[kWorker] + bits_[kNode] > kMaxSmallField ||
            bits_[kSequence] > kMaxSmallField || bits_[kRollbacks] > kMaxSmallField) {
            return fail("The node, the sequence and the rollbacks have at most 31 bits each.");
        }
        Layout& layout = result_.layout;
        layout.rollbacks = place(kRollbacks);
        layout.time = place(kTime);
        layout.datacenter = place(kDatacenter);
        layout.names_worker = bits_[kWorker] > 0;
        layout.worker = place(layout.names_worker ? kWorker : kNode);
        layout.sequence = place(kSequence);
        return layout.time.exists() || fail("A layout needs a preset or a time field.");
    }

    ParsedLayout result_{{.epoch = kDefaultEpoch}};
    std::array<int, kTick> bits_{};
    std::array<int, kTick> rank_{};  // from the high bits down; 0 for a field not yet named
    std::array<bool, kKeys> given_{};
    int fields_ = 0;
    int max_bits_ = 63;
    bool has_preset_ = false;
};

}  // namespace

ParsedLayout parse_layout(std::string_view text) {
    return Parser().parse(text);
}

}  // namespace idgen
