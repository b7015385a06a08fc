// This server's membership of a registry. The algorithm is the same for every provider.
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
    // Applies the current settings. If the registry, name, assignment or range has changed, it
    // first leaves the registry under the old ones.
    void apply_settings();

    // Takes or keeps a number, checks the clock, and reports. Publishes the outcome.
    void report();

    // Does what report() can do without the registry: checks the clock, and extends a sticky lease.
    void continue_offline();

    // Stops draws, gives back the unused part of the horizon, and closes the session.
    void leave();

    std::optional<Listing> list();
    ReleaseAnswer release(const NodeName& name);

    [[nodiscard]] const LeaseStatus& lease_status() const { return status_; }
    [[nodiscard]] bool is_online() const { return is_online_; }

    // Is a draw waiting for what report() or continue_offline() would bring?
    [[nodiscard]] bool is_awaited() const;

  private:
    // The outcome of one pass of reading, deciding and writing.
    enum class Attempt { kDone, kAgain, kFailed };

    template <typename Try>
    bool with_session(Try attempt);
    bool open_store();
    static Attempt after_write(WriteResult written);

    Attempt try_report();
    [[nodiscard]] bool has_lost(const Listing& listing, const Choice& choice) const;
    Attempt give_up_number(const Listing& listing);
    Attempt write_report(const Choice& choice, const Listing& listing);
    Attempt try_release(const NodeName& name, ReleaseAnswer& answer);
    void return_unused_horizon(Micros horizon);

    bool check_clock(const Listing* listing, std::int64_t number);
    [[nodiscard]] Micros checked_clock() const;
    Micros plan_horizon(Micros clock, Micros after);
    [[nodiscard]] NodeRecord own_record(Micros clock, Micros horizon) const;
    [[nodiscard]] bool save(std::int64_t number, const NodeRecord& record) const;
    [[nodiscard]] std::optional<std::int64_t> held_number() const;
    [[nodiscard]] bool is_sticky() const;
    void publish(Problem problem, std::optional<NodeLease> lease);

    Shared* shared_ = nullptr;
    Membership* membership_ = nullptr;
    Store* store_ = nullptr;
    std::int64_t origin_ = 0;
    bool is_online_ = false;
    bool is_in_store_call_ = false;  // the store may be in the middle of a call
    LeaseStatus status_;
};

}  // namespace idgen::registry
