// Which node number a server takes, and how far it sets its horizon.
//
// A choice rests on records that may already have changed. It takes effect only through a write
// that is conditional on the version that was read, so of two servers that choose alike one fails.
#pragma once

#include <span>

#include "core/registry/record.h"

namespace idgen::registry {

struct NumberRange {
    std::int64_t first = 0;
    std::int64_t last = 0;

    [[nodiscard]] bool contains(std::int64_t number) const {
        return first <= number && number <= last;
    }
    bool operator==(const NumberRange&) const = default;
};

// "0-1023", or one number.
std::optional<NumberRange> parse_number_range(std::string_view text);

// A server, as it presents itself to a registry.
struct Applicant {
    NodeName name{};
    Assignment assignment = Assignment::kSticky;
    NumberRange range{};
    std::int64_t holder = 0;
    std::int64_t place = 0;
};

struct Choice {
    enum Kind {
        kKeep,        // the applicant made the last write
        kTake,        // the applicant must start above the entry's horizon
        kNameInUse,   // by the live holder of `number`
        kOutOfRange,  // the name has `number`, which the range leaves out
        kNoneFree,
    };

    Kind kind;
    std::int64_t number = 0;
    const Entry* entry = nullptr;  // none for a number that was never used

    [[nodiscard]] bool is_granted() const { return kind == kKeep || kind == kTake; }
};

// Here and below, entries are in order of number. kKeep needs only the live ones and the
// applicant's own, and every other answer needs them all. `held` is the number that the applicant
// believes it has, which it gets back from a registry that has lost the record.
Choice choose_number(std::span<const Entry> entries, const Applicant& applicant,
                     std::optional<std::int64_t> held);

const Entry* find_entry(std::span<const Entry> entries, std::int64_t number);

// Has the entry this name, and has it not been released?
bool belongs_to(const Entry& entry, const NodeName& name);

// The latest report from earlier runs of the applicant.
std::optional<Micros> last_own_report(std::span<const Entry> entries, const Applicant& applicant);

// Does the record of `held` show another holder? This needs only that one entry.
bool is_taken_from(std::span<const Entry> entries, const Applicant& applicant, std::int64_t held);

// The time above which another server must start if it takes this number. A sticky holder may still
// be drawing offline, so this is the horizon that it would have reached by now.
Micros horizon_to_pass(const Entry& entry, Micros registry_now);

// The record once its holder is declared gone.
NodeRecord released(const Entry& entry, Micros registry_now);

// Keeps the horizon ahead of both the clock and the IDs. After a crash, IDs resume at the horizon,
// so the margin beyond the IDs stays small unless they are gaining on the clock.
class HorizonPlanner {
  public:
    // `needed` is the highest time that an ID has had or is waiting for.
    Micros plan(Micros clock, Micros needed);

  private:
    std::optional<Micros> lead_;  // of the IDs over the clock, at the last plan
};

}  // namespace idgen::registry
