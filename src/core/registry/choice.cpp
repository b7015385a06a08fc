#include "core/registry/choice.h"

#include <algorithm>

#include "core/ascii.h"

namespace idgen::registry {
namespace {

// A record from our own data directory belongs to an earlier run of this server. That run is over,
// even if the registry still shows it as live.
bool is_running_elsewhere(const Entry& entry, const Applicant& applicant) {
    return entry.is_live && entry.record.place != applicant.place;
}

bool is_sticky_with_same_name(const Entry& entry, const Applicant& applicant) {
    return applicant.assignment == Assignment::kSticky &&
           entry.record.assignment == Assignment::kSticky && entry.record.name == applicant.name;
}

// Two new servers of one name can take different numbers at the same moment. The lower one stays.
std::optional<Choice> choose_own(std::span<const Entry> entries, const Applicant& applicant) {
    const Entry* inherited = nullptr;
    for (const Entry& entry : entries) {
        if (entry.record.holder == applicant.holder &&
            entry.record.assignment == applicant.assignment) {
            return Choice{Choice::kKeep, entry.number, &entry};
        }
        if (is_sticky_with_same_name(entry, applicant)) {
            if (is_running_elsewhere(entry, applicant)) {
                return Choice{Choice::kNameInUse, entry.number, &entry};
            }
            inherited = inherited != nullptr ? inherited : &entry;
        }
    }
    if (inherited == nullptr) {
        return std::nullopt;
    }
    const bool fits = applicant.range.contains(inherited->number);
    return Choice{fits ? Choice::kTake : Choice::kOutOfRange, inherited->number, inherited};
}

// Taking the number of a live disposable holder would be safe, since it stays below the horizon in
// its record. We avoid it only so as not to disturb that server.
bool is_free(const Entry& entry, const Applicant& applicant) {
    return entry.record.assignment == Assignment::kReleased ||
           (entry.record.assignment == Assignment::kDisposable &&
            !is_running_elsewhere(entry, applicant));
}

// A number that was never used comes first: it has no horizon to pass, and no earlier holder that
// was released by mistake. Next comes the free number with the lowest horizon.
Choice choose_free(std::span<const Entry> entries, const Applicant& applicant) {
    std::int64_t unused = applicant.range.first;
    const Entry* oldest = nullptr;
    for (const Entry& entry : entries) {
        unused += entry.number == unused ? 1 : 0;
        if (applicant.range.contains(entry.number) && is_free(entry, applicant) &&
            (oldest == nullptr || entry.record.horizon < oldest->record.horizon)) {
            oldest = &entry;
        }
    }
    if (applicant.range.contains(unused)) {
        return {Choice::kTake, unused};
    }
    return oldest != nullptr ? Choice{Choice::kTake, oldest->number, oldest}
                             : Choice{Choice::kNoneFree};
}

}  // namespace

std::optional<NumberRange> parse_number_range(std::string_view text) {
    const std::size_t dash = text.find('-');
    const auto first = parse_integer(trim(text.substr(0, dash)), 0, kMaxNumber);
    const auto last = dash == std::string_view::npos
                          ? first
                          : parse_integer(trim(text.substr(dash + 1)), 0, kMaxNumber);
    if (!first || !last || *first > *last) {
        return std::nullopt;
    }
    return NumberRange{*first, *last};
}

Choice choose_number(std::span<const Entry> entries, const Applicant& applicant,
                     std::optional<std::int64_t> held) {
    if (const std::optional<Choice> own = choose_own(entries, applicant)) {
        return *own;
    }
    if (held && applicant.range.contains(*held) && find_entry(entries, *held) == nullptr) {
        return {Choice::kTake, *held};
    }
    return choose_free(entries, applicant);
}

const Entry* find_entry(std::span<const Entry> entries, std::int64_t number) {
    const auto found = std::find_if(entries.begin(), entries.end(),
                                    [&](const Entry& entry) { return entry.number == number; });
    return found != entries.end() ? &*found : nullptr;
}

bool belongs_to(const Entry& entry, const NodeName& name) {
    return (entry.record.assignment == Assignment::kSticky ||
            entry.record.assignment == Assignment::kDisposable) &&
           entry.record.name == name;
}

std::optional<Micros> last_own_report(std::span<const Entry> entries, const Applicant& applicant) {
    std::optional<Micros> last;
    for (const Entry& entry : entries) {
        if (belongs_to(entry, applicant.name) && !is_running_elsewhere(entry, applicant)) {
            last = std::max(last.value_or(0), entry.record.last_report);
        }
    }
    return last;
}

bool is_taken_from(std::span<const Entry> entries, const Applicant& applicant, std::int64_t held) {
    const Entry* entry = find_entry(entries, held);
    return entry != nullptr && entry->record.holder != applicant.holder &&
           (!belongs_to(*entry, applicant.name) || is_running_elsewhere(*entry, applicant));
}

Micros horizon_to_pass(const Entry& entry, Micros registry_now) {
    const NodeRecord& record = entry.record;
    if (record.assignment != Assignment::kSticky) {
        return record.horizon;
    }
    const Micros its_clock =
        record.last_report + std::max<Micros>(registry_now - entry.written_at, 0);
    return std::clamp(its_clock + kHorizonLead, record.horizon, kLatestTime);
}

NodeRecord released(const Entry& entry, Micros registry_now) {
    NodeRecord record = entry.record;
    record.horizon = horizon_to_pass(entry, registry_now);
    record.assignment = Assignment::kReleased;
    return record;
}

Micros HorizonPlanner::plan(Micros clock, Micros needed) {
    constexpr Micros kLeastMargin = 2 * kSecond;
    constexpr Micros kGreatestMargin = 10 * kMinute;
    const Micros lead = std::max(needed, clock) - clock;
    // If draws use up the margin, the next is twice as large, so they seldom wait for the registry.
    const Micros gained = lead - lead_.value_or(lead);
    lead_ = lead;
    const Micros margin = std::clamp(2 * gained, kLeastMargin, kGreatestMargin);
    return std::clamp<Micros>(clock + std::max(kHorizonLead, lead + margin), 0, kLatestTime);
}

}  // namespace idgen::registry
