// This server's membership of a registry: the one algorithm, over either store.
//
// Two holders of a number never put the same time in an ID, because
//  - draws stay below a horizon that has been written, by a write that fails if anybody else has
//    written since the record was read;
//  - whoever takes a record over starts above the horizon that its own write replaces;
//  - a horizon is lowered only after draws have been stopped, and then to above all of them.
// While the registry is down a sticky holder writes its horizon to the local record instead. That
// is safe for as long as nobody else has its name, and the name is not released.
#pragma once

#include "remote/registry/settings.h"
#include "remote/registry/shared.h"
#include "remote/registry/store.h"

namespace idgen::registry {

class Member {
  public:
    // Takes on the present settings. If they make this another member, the old one leaves first.
    void adopt_settings();

    // Takes or keeps a number, checks the clock, and reports. Publishes the outcome.
    void report();

    // The part of that which needs no registry.
    void go_on_alone();

    // Stops draws, gives back the unused part of the horizon, and closes the session.
    void leave();

    std::optional<Survey> list();
    ReleaseAnswer release(const NodeName& name);

    [[nodiscard]] const Standing& standing() const { return standing_; }
    [[nodiscard]] bool is_online() const { return is_online_; }

    // Is a draw waiting for what report() or go_on_alone() would bring?
    [[nodiscard]] bool is_awaited() const;

  private:
    // The outcome of one pass of reading, deciding and writing.
    enum class Pass { kDone, kAgain, kFailed };

    template <typename Try>
    bool converse(Try attempt);
    bool open_store();
    static Pass after_write(Written written);

    Pass try_report();
    [[nodiscard]] bool has_lost(const Survey& survey, const Choice& choice) const;
    Pass give_up_number(const Survey& survey);
    Pass write_report(const Choice& choice, const Survey& survey);
    Pass try_release(const NodeName& name, ReleaseAnswer& answer);
    void hand_back(Micros horizon);

    bool judge_clock(const Survey* survey, std::int64_t number);
    [[nodiscard]] Micros judged_clock() const;
    Micros plan_horizon(Micros clock, Micros after);
    [[nodiscard]] NodeRecord own_record(Micros clock, Micros horizon) const;
    [[nodiscard]] bool save(std::int64_t number, const NodeRecord& record) const;
    [[nodiscard]] std::optional<std::int64_t> held_number() const;
    [[nodiscard]] bool is_sticky() const;
    void publish(Obstacle obstacle, std::optional<NodeLease> lease);

    Shared* shared_ = nullptr;
    Tenure* tenure_ = nullptr;
    Store* store_ = nullptr;
    std::int64_t origin_ = 0;
    bool is_online_ = false;
    bool is_conversing_ = false;  // the store may be in the middle of a call
    Standing standing_;
};

}  // namespace idgen::registry
