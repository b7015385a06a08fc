#include "remote/registry/member.h"

#include "remote/registry/local_record.h"
#include "remote/registry/problem.h"
#include "server/clock.h"
#include "server/random.h"

namespace idgen::registry {
namespace {

// The deadline for one call of the store.
Micros deadline() {
    return monotonic_clock() + kReportInterval;
}

Problem problem_of(Choice::Kind refusal) {
    if (refusal == Choice::kNameInUse) {
        return Problem::kNameInUse;
    }
    return refusal == Choice::kOutOfRange ? Problem::kOutOfRange : Problem::kNoneFree;
}

Problem problem_of(ClockResult::Kind refusal) {
    if (refusal == ClockResult::kDisagrees) {
        return Problem::kClockDisagrees;
    }
    return refusal == ClockResult::kBehindOwnReport ? Problem::kBehindOwnReport
                                                    : Problem::kNearlyAtOwnReport;
}

void publish_error(const char* text) {
    ErrorText last_error{};
    strlcpy(last_error.data(), text, last_error.size());
    shared().last_error.store(last_error);
}

}  // namespace

void Member::apply_settings() {
    shared_ = &shared();
    membership_ = &shared_->membership;
    const Settings& now = settings();
    const std::int64_t identity = digest(psprintf(
        "%s\n%s\n%s %lld %lld", now.address, now.name.c_str(), assignment_name(now.assignment),
        static_cast<long long>(now.range.first), static_cast<long long>(now.range.last)));
    if (identity != membership_->identity) {
        leave();
    }
    origin_ = local_origin(now.address);
    store_ = &now.provider->store();
    status_.settings = now.fingerprint;
    if (identity == membership_->identity) {
        return;
    }

    const auto holder = static_cast<std::int64_t>(random_u64());
    *membership_ = {identity, {now.name, now.assignment, now.range, holder, local_place()}};
    const std::optional<LocalRecord> local = read_local_record();
    if (is_sticky() && local && local->origin == origin_ && local->record.name == now.name &&
        now.range.contains(local->number)) {
        membership_->lease = {local->number, local->record.horizon, local->record.horizon};
        membership_->last_report = local->record.last_report;
    }
}

// A missing module is an error, which should reach the callers rather than end the worker.
bool Member::open_store() {
    MemoryContext context = CurrentMemoryContext;
    volatile bool is_open = false;
    PG_TRY();
    {
        is_open = store_->open(settings().address, deadline());
        if (!is_open) {
            publish_error(store_->error());
        }
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        publish_error(CopyErrorData()->message);
        FlushErrorState();
    }
    PG_END_TRY();
    return is_open;
}

// Runs `attempt`, and if that fails, runs it again in a new session. A failure in an old session
// does not show that the registry is down: the session also expires while this server is frozen,
// and then another server may have taken our number.
template <typename Try>
bool Member::with_session(Try attempt) {
    const auto run = [&] {
        // A conflict means that another server has made progress, so retries normally end soon.
        const Micros give_up_at = monotonic_clock() + kSessionTimeout;
        Attempt result = attempt();
        while (result == Attempt::kAgain && monotonic_clock() < give_up_at) {
            result = attempt();
        }
        if (result != Attempt::kDone) {
            publish_error(result == Attempt::kFailed ? store_->error()
                                                     : "its records keep changing");
        }
        return result == Attempt::kDone;
    };
    Assert(store_ != nullptr && !is_in_store_call_);
    is_in_store_call_ = true;
    is_online_ = store_->is_open() && run();
    if (!is_online_) {
        store_->close();
        is_online_ = open_store() && run();
    }
    if (!is_online_) {
        store_->close();
    }
    is_in_store_call_ = false;
    return is_online_;
}

Member::Attempt Member::after_write(WriteResult written) {
    return written == WriteResult::kFailed ? Attempt::kFailed : Attempt::kAgain;
}

void Member::report() {
    if (!with_session([&] { return try_report(); })) {
        continue_offline();
    }
}

Member::Attempt Member::try_report() {
    const std::optional<std::int64_t> held = held_number();
    std::optional<Listing> listing = store_->read(held, deadline());
    if (listing && held &&
        choose_number(listing->entries, membership_->applicant, held).kind != Choice::kKeep) {
        // Give it up at once. If the next read failed, we would continue offline with this number.
        if (is_taken_from(listing->entries, membership_->applicant, *held)) {
            return give_up_number(*listing);
        }
        listing = store_->read(std::nullopt, deadline());
    }
    if (!listing) {
        return Attempt::kFailed;
    }
    const Choice choice = choose_number(listing->entries, membership_->applicant, held);
    if (has_lost(*listing, choice)) {
        return give_up_number(*listing);
    }
    if (!choice.is_granted()) {
        status_.conflicting_number = choice.number;
        publish(problem_of(choice.kind), std::nullopt);
        return Attempt::kDone;
    }
    if (membership_->lease && choice.kind == Choice::kTake && choice.entry != nullptr) {
        // Another server with our name may have used the number meanwhile. Stay above its horizon,
        // even if the write below fails.
        membership_->lease->after =
            std::max(membership_->lease->after, choice.entry->record.horizon);
    }
    return check_clock(&*listing, choice.number) ? write_report(choice, *listing) : Attempt::kDone;
}

bool Member::has_lost(const Listing& listing, const Choice& choice) const {
    const std::optional<std::int64_t> held = held_number();
    if (!held) {
        return false;
    }
    const Entry* entry = find_entry(listing.entries, *held);
    return !choice.is_granted() || choice.number != *held ||
           (entry != nullptr && !belongs_to(*entry, membership_->applicant.name));
}

Member::Attempt Member::give_up_number(const Listing& listing) {
    const NodeLease lost = membership_->lease.value_or(NodeLease{});
    publish(Problem::kNone, std::nullopt);
    remove_local_record();
    membership_->lease.reset();
    membership_->last_report.reset();
    ereport(WARNING,
            errmsg("pg_idgen: this server no longer holds node number %lld",
                   static_cast<long long>(lost.number)),
            is_sticky() ? errdetail("If it drew IDs without the registry while another server had "
                                    "that number, the two may have drawn the same ones.")
                        : 0);

    // If the record was released, raise its horizon over the IDs that we drew offline. If it is
    // still ours, release it, so that we no longer appear live.
    const Entry* entry = find_entry(listing.entries, lost.number);
    if (entry == nullptr || (entry->record.assignment != Assignment::kReleased &&
                             entry->record.holder != membership_->applicant.holder)) {
        return Attempt::kAgain;
    }
    NodeRecord record = entry->record;
    record.assignment = Assignment::kReleased;
    record.horizon = std::max(record.horizon, lost.before);
    return after_write(store_->write(lost.number, entry, record, Presence::kAbsent, deadline()));
}

Member::Attempt Member::write_report(const Choice& choice, const Listing& listing) {
    Micros recorded = choice.entry != nullptr ? choice.entry->record.horizon : 0;
    if (choice.entry != nullptr && !membership_->lease &&
        choice.entry->record.place != membership_->applicant.place) {
        recorded = horizon_to_pass(*choice.entry, listing.registry_now);
    }
    NodeLease lease = membership_->lease.value_or(NodeLease{choice.number, recorded, recorded});
    Assert(lease.number == choice.number);
    const Micros clock = checked_clock();
    lease.before = std::max({lease.before, recorded, plan_horizon(clock, lease.after)});

    const NodeRecord record = own_record(clock, lease.before);
    const WriteResult written =
        store_->write(lease.number, choice.entry, record, Presence::kLive, deadline());
    if (written != WriteResult::kWritten) {
        return after_write(written);
    }
    if (choice.kind == Choice::kTake) {
        ereport(LOG, errmsg("pg_idgen: this server holds node number %lld as \"%s\"",
                            static_cast<long long>(lease.number), record.name.c_str()));
    }
    membership_->lease = lease;
    membership_->last_report = clock;
    status_.last_report = clock;
    publish(save(lease.number, record) ? Problem::kNone : Problem::kUnsaved, lease);
    return Attempt::kDone;
}

void Member::continue_offline() {
    std::optional<NodeLease>& lease = membership_->lease;
    if (!lease) {
        publish(Problem::kUnreachable, std::nullopt);
        return;
    }
    if (!check_clock(nullptr, lease->number)) {
        return;
    }
    if (is_sticky()) {
        const Micros clock = checked_clock();
        const Micros horizon = std::max(lease->before, plan_horizon(clock, lease->after));
        if (!save(lease->number, own_record(clock, horizon))) {
            publish(Problem::kUnsaved, lease);
            return;
        }
        lease->before = horizon;
        membership_->last_report = clock;
    }
    publish(Problem::kUnreachable, lease);
}

void Member::leave() {
    if (store_ == nullptr) {
        return;
    }
    Assert(shared_->worker.is_this_process());
    // Returning the horizon also updates last_report, so the clock must have passed its check. A
    // later server with our name estimates our clock from last_report and the record's age.
    const bool can_report = status_.lease.has_value();
    if (can_report) {
        membership_->last_report = checked_clock();
    }
    // A draw raises `used` and then reads the lease again. We clear the lease and then read `used`.
    // So either the draw sees that the lease is gone, or we see its time.
    status_ = {};
    shared_->lease_status.store(status_);
    if (std::optional<NodeLease>& lease = membership_->lease) {
        lease->before = std::min(lease->before, std::max(lease->after, shared_->used.load() + 1));
        const Micros horizon = std::max(lease->before, lease->after);
        (void)save(lease->number, own_record(membership_->last_report.value_or(0), horizon));
        if (can_report && !is_in_store_call_ && store_->is_open() && PostmasterIsAlive()) {
            return_unused_horizon(horizon);
        }
    }
    store_->close();
    store_ = nullptr;
}

// One brief attempt, so that a shutdown is not held up. Without it, the next holder's IDs begin a
// few seconds ahead of the clock.
void Member::return_unused_horizon(Micros horizon) {
    Assert(!shared_->lease_status.load().lease);  // draws have been stopped
    const Micros by = monotonic_clock() + kSecond;
    const std::int64_t number = held_number().value_or(0);
    is_in_store_call_ = true;
    const std::optional<Listing> listing = store_->read(number, by);
    const Entry* entry = listing ? find_entry(listing->entries, number) : nullptr;
    if (entry != nullptr && entry->record.holder == membership_->applicant.holder &&
        belongs_to(*entry, membership_->applicant.name)) {
        NodeRecord record = entry->record;
        record.horizon = horizon;
        record.last_report = membership_->last_report.value_or(record.last_report);
        (void)store_->write(number, entry, record, Presence::kAbsent, by);
    }
    is_in_store_call_ = false;
}

std::optional<Listing> Member::list() {
    std::optional<Listing> listing;
    const bool is_read = with_session([&] {
        listing = store_->read(std::nullopt, deadline());
        return listing ? Attempt::kDone : Attempt::kFailed;
    });
    return is_read ? listing : std::nullopt;
}

ReleaseAnswer Member::release(const NodeName& name) {
    ReleaseAnswer answer{Release::kUnknownName};
    return with_session([&] { return try_release(name, answer); }) ? answer : ReleaseAnswer{};
}

// A name can have several records, since a disposable server takes a new number at each start.
Member::Attempt Member::try_release(const NodeName& name, ReleaseAnswer& answer) {
    const std::optional<Listing> listing = store_->read(std::nullopt, deadline());
    if (!listing) {
        return Attempt::kFailed;
    }
    for (const Entry& entry : listing->entries) {
        if (belongs_to(entry, name) && entry.is_live) {
            answer = {Release::kLive, entry.version, store_->session_timeout()};
            return Attempt::kDone;
        }
    }
    for (const Entry& entry : listing->entries) {
        if (belongs_to(entry, name)) {
            const NodeRecord record = released(entry, listing->registry_now);
            const WriteResult written =
                store_->write(entry.number, &entry, record, Presence::kAbsent, deadline());
            if (written != WriteResult::kWritten) {
                return after_write(written);
            }
        }
        // Asking twice is no error: the first answer may have been lost.
        if (entry.record.name == name) {
            answer.outcome = Release::kDone;
        }
    }
    return Attempt::kDone;
}

bool Member::is_awaited() const {
    const std::optional<NodeLease>& lease = status_.lease;
    const bool can_extend = is_online_ || (is_sticky() && status_.problem == Problem::kUnreachable);
    if (lease && can_extend && shared_->wanted.load() >= lease->before) {
        return true;
    }
    return (lease || is_clock_refusal(status_.problem)) && !status_.covers_clock(read_clocks());
}

// If the clock fails the check, this publishes the problem. If it passes, the caller publishes the
// lease.
bool Member::check_clock(const Listing* listing, std::int64_t number) {
    const ClockReading now = read_clocks();
    std::optional<Micros> last_report = membership_->last_report;
    Peers peers;
    if (listing != nullptr) {
        const Micros uncertainty = (listing->answered_at - listing->asked_at) / 2;
        peers = {listing->entries,
                 allocate_array<Micros>(listing->entries.size()),
                 listing->registry_now + (now.monotonic - listing->answered_at) + uncertainty,
                 uncertainty,
                 number,
                 membership_->applicant.place};
        last_report =
            std::max(last_report, last_own_report(listing->entries, membership_->applicant));
    }
    status_.checked_at = now;
    status_.clock_result = membership_->clock.check(now, settings().max_clock_skew, last_report,
                                                    listing != nullptr ? &peers : nullptr);
    if (status_.clock_result.kind != ClockResult::kPass) {
        publish(problem_of(status_.clock_result.kind), std::nullopt);
    }
    return status_.clock_result.kind == ClockResult::kPass;
}

// The time of the last clock check, plus the monotonic time since. If the wall clock has stepped
// meanwhile, its unchecked value must not reach the registry.
Micros Member::checked_clock() const {
    return std::clamp<Micros>(status_.checked_at.base() + monotonic_clock(), 0, kLatestTime);
}

Micros Member::plan_horizon(Micros clock, Micros after) {
    return membership_->planner.plan(
        clock, std::max({after, shared_->used.load(), shared_->wanted.load()}));
}

NodeRecord Member::own_record(Micros clock, Micros horizon) const {
    const Applicant& self = membership_->applicant;
    return {self.name,  self.assignment, self.holder,
            self.place, clock,           membership_->clock.steady_since(),
            horizon};
}

bool Member::save(std::int64_t number, const NodeRecord& record) const {
    return !is_sticky() || write_local_record({number, origin_, record});
}

std::optional<std::int64_t> Member::held_number() const {
    return membership_->lease ? std::optional(membership_->lease->number) : std::nullopt;
}

bool Member::is_sticky() const {
    return membership_->applicant.assignment == Assignment::kSticky;
}

void Member::publish(Problem problem, std::optional<NodeLease> lease) {
    Assert(shared_->worker.is_this_process());
    // Draws may use only a horizon that has been written, and only with a clock that passed.
    Assert(!lease || (membership_->lease && lease->number == membership_->lease->number &&
                      lease->before <= membership_->lease->before));
    Assert(!lease || status_.clock_result.kind == ClockResult::kPass);
    const bool has_changed = problem != status_.problem;
    status_.made_at = monotonic_clock();
    status_.problem = problem;
    status_.lease = lease;
    shared_->lease_status.store(status_);
    if (has_changed && problem != Problem::kNone) {
        ereport(WARNING, errmsg("pg_idgen: %s", summarize(explain(status_))));
    } else if (has_changed && lease) {
        ereport(LOG, errmsg("pg_idgen: reports to the node registry have resumed"));
    }
}

}  // namespace idgen::registry
