#include "remote/registry/member.h"

#include "core/registry/address.h"
#include "remote/registry/local_record.h"
#include "remote/registry/obstacle.h"
#include "server/clock.h"
#include "server/random.h"

namespace idgen::registry {
namespace {

// For each call of the store.
Micros deadline() {
    return monotonic_clock() + kReportInterval;
}

Obstacle obstacle_of(Choice::Kind refusal) {
    if (refusal == Choice::kNameInUse) {
        return Obstacle::kNameInUse;
    }
    return refusal == Choice::kOutOfRange ? Obstacle::kOutOfRange : Obstacle::kNoneFree;
}

Obstacle obstacle_of(ClockVerdict::Kind refusal) {
    if (refusal == ClockVerdict::kDisagrees) {
        return Obstacle::kClockDisagrees;
    }
    return refusal == ClockVerdict::kBehindOwnReport ? Obstacle::kBehindOwnReport
                                                     : Obstacle::kNearlyAtOwnReport;
}

void publish_cause(const char* text) {
    Cause cause{};
    strlcpy(cause.data(), text, cause.size());
    shared().cause.store(cause);
}

}  // namespace

void Member::adopt_settings() {
    shared_ = &shared();
    tenure_ = &shared_->tenure;
    const Settings& now = settings();
    const std::int64_t identity = digest(psprintf(
        "%s\n%s\n%s %lld %lld", now.address, now.name.c_str(), assignment_name(now.assignment),
        static_cast<long long>(now.range.first), static_cast<long long>(now.range.last)));
    if (identity != tenure_->identity) {
        leave();
    }
    origin_ = local_origin(now.address);
    store_ = std::string_view(now.address).starts_with(kZooKeeperScheme) ? &zookeeper_store()
                                                                         : &hub_store();
    standing_.settings = now.fingerprint;
    if (identity == tenure_->identity) {
        return;
    }

    const auto holder = static_cast<std::int64_t>(random_u64());
    *tenure_ = {identity, {now.name, now.assignment, now.range, holder, local_place()}};
    const std::optional<LocalRecord> local = read_local_record();
    if (is_sticky() && local && local->origin == origin_ && local->record.name == now.name &&
        now.range.contains(local->number)) {
        tenure_->lease = {local->number, local->record.horizon, local->record.horizon};
        tenure_->last_report = local->record.last_report;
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
            publish_cause(store_->error());
        }
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(context);
        publish_cause(CopyErrorData()->message);
        FlushErrorState();
    }
    PG_END_TRY();
    return is_open;
}

// Only a new session shows that the registry is down. An old one also ends while this server is
// frozen, and then another may have taken its number.
template <typename Try>
bool Member::converse(Try attempt) {
    const auto run = [&] {
        // Each conflict is another server's progress, so this is quick unless something is amiss.
        const Micros give_up_at = monotonic_clock() + kSessionTimeout;
        Pass pass = attempt();
        while (pass == Pass::kAgain && monotonic_clock() < give_up_at) {
            pass = attempt();
        }
        if (pass != Pass::kDone) {
            publish_cause(pass == Pass::kFailed ? store_->error() : "its records keep changing");
        }
        return pass == Pass::kDone;
    };
    is_conversing_ = true;
    is_online_ = store_->is_open() && run();
    if (!is_online_) {
        store_->close();
        is_online_ = open_store() && run();
    }
    if (!is_online_) {
        store_->close();
    }
    is_conversing_ = false;
    return is_online_;
}

Member::Pass Member::after_write(Written written) {
    return written == Written::kFailed ? Pass::kFailed : Pass::kAgain;
}

void Member::report() {
    if (!converse([&] { return try_report(); })) {
        go_on_alone();
    }
}

Member::Pass Member::try_report() {
    const std::optional<std::int64_t> held = held_number();
    std::optional<Survey> survey = store_->read(held, deadline());
    if (survey && held &&
        choose_number(survey->entries, tenure_->applicant, held).kind != Choice::kKeep) {
        // Now, since the next read may fail, and we would then go on alone.
        if (is_taken_from(survey->entries, tenure_->applicant, *held)) {
            return give_up_number(*survey);
        }
        survey = store_->read(std::nullopt, deadline());
    }
    if (!survey) {
        return Pass::kFailed;
    }
    const Choice choice = choose_number(survey->entries, tenure_->applicant, held);
    if (has_lost(*survey, choice)) {
        return give_up_number(*survey);
    }
    if (!choice.is_granted()) {
        standing_.disputed_number = choice.number;
        publish(obstacle_of(choice.kind), std::nullopt);
        return Pass::kDone;
    }
    if (tenure_->lease && choice.kind == Choice::kTake && choice.entry != nullptr) {
        // A namesake may have had the number meanwhile, which holds even if we get no further.
        tenure_->lease->after = std::max(tenure_->lease->after, choice.entry->record.horizon);
    }
    return judge_clock(&*survey, choice.number) ? write_report(choice, *survey) : Pass::kDone;
}

bool Member::has_lost(const Survey& survey, const Choice& choice) const {
    const std::optional<std::int64_t> held = held_number();
    if (!held) {
        return false;
    }
    const Entry* entry = find_entry(survey.entries, *held);
    return !choice.is_granted() || choice.number != *held ||
           (entry != nullptr && !belongs_to(*entry, tenure_->applicant.name));
}

Member::Pass Member::give_up_number(const Survey& survey) {
    const NodeLease lost = tenure_->lease.value_or(NodeLease{});
    publish(Obstacle::kNone, std::nullopt);
    remove_local_record();
    tenure_->lease.reset();
    tenure_->last_report.reset();
    ereport(WARNING,
            errmsg("pg_idgen: this server no longer holds node number %lld",
                   static_cast<long long>(lost.number)),
            is_sticky() ? errdetail("If it drew IDs without the registry while another server had "
                                    "that number, the two may have drawn the same ones.")
                        : 0);

    // Tell the next holder how far we went without the registry; or stop seeming alive.
    const Entry* entry = find_entry(survey.entries, lost.number);
    if (entry == nullptr || (entry->record.assignment != Assignment::kReleased &&
                             entry->record.holder != tenure_->applicant.holder)) {
        return Pass::kAgain;
    }
    NodeRecord record = entry->record;
    record.assignment = Assignment::kReleased;
    record.horizon = std::max(record.horizon, lost.before);
    return after_write(store_->write(lost.number, entry, record, Presence::kAbsent, deadline()));
}

Member::Pass Member::write_report(const Choice& choice, const Survey& survey) {
    Micros recorded = choice.entry != nullptr ? choice.entry->record.horizon : 0;
    if (choice.entry != nullptr && !tenure_->lease &&
        choice.entry->record.place != tenure_->applicant.place) {
        recorded = horizon_to_pass(*choice.entry, survey.registry_now);
    }
    NodeLease lease = tenure_->lease.value_or(NodeLease{choice.number, recorded, recorded});
    const Micros clock = judged_clock();
    lease.before = std::max({lease.before, recorded, plan_horizon(clock, lease.after)});

    const NodeRecord record = own_record(clock, lease.before);
    const Written written =
        store_->write(lease.number, choice.entry, record, Presence::kLive, deadline());
    if (written != Written::kYes) {
        return after_write(written);
    }
    if (choice.kind == Choice::kTake) {
        ereport(LOG, errmsg("pg_idgen: this server holds node number %lld as \"%s\"",
                            static_cast<long long>(lease.number), record.name.c_str()));
    }
    tenure_->lease = lease;
    tenure_->last_report = clock;
    standing_.last_report = clock;
    publish(save(lease.number, record) ? Obstacle::kNone : Obstacle::kUnsaved, lease);
    return Pass::kDone;
}

void Member::go_on_alone() {
    std::optional<NodeLease>& lease = tenure_->lease;
    if (!lease) {
        publish(Obstacle::kUnreachable, std::nullopt);
        return;
    }
    if (!judge_clock(nullptr, lease->number)) {
        return;
    }
    if (is_sticky()) {
        const Micros clock = judged_clock();
        const Micros horizon = std::max(lease->before, plan_horizon(clock, lease->after));
        if (!save(lease->number, own_record(clock, horizon))) {
            publish(Obstacle::kUnsaved, lease);
            return;
        }
        lease->before = horizon;
        tenure_->last_report = clock;
    }
    publish(Obstacle::kUnreachable, lease);
}

void Member::leave() {
    if (store_ == nullptr) {
        return;
    }
    // Handing back is a report, and needs a clock that has passed: a namesake reckons this server's
    // time from its last report and the age of the record.
    const bool can_report = standing_.lease.has_value();
    if (can_report) {
        tenure_->last_report = judged_clock();
    }
    // A draw raises `used` and then looks at the standing again, and we do the reverse. So either
    // it sees that the lease is gone, or we see its time.
    standing_ = {};
    shared_->standing.store(standing_);
    if (std::optional<NodeLease>& lease = tenure_->lease) {
        lease->before = std::min(lease->before, std::max(lease->after, shared_->used.load() + 1));
        const Micros horizon = std::max(lease->before, lease->after);
        (void)save(lease->number, own_record(tenure_->last_report.value_or(0), horizon));
        if (can_report && !is_conversing_ && store_->is_open() && PostmasterIsAlive()) {
            hand_back(horizon);
        }
    }
    store_->close();
    store_ = nullptr;
}

// One brief attempt, so that a shutdown is not held up. Without it, the next holder's IDs begin a
// few seconds ahead of the clock.
void Member::hand_back(Micros horizon) {
    const Micros by = monotonic_clock() + kSecond;
    const std::int64_t number = held_number().value_or(0);
    is_conversing_ = true;
    const std::optional<Survey> survey = store_->read(number, by);
    const Entry* entry = survey ? find_entry(survey->entries, number) : nullptr;
    if (entry != nullptr && entry->record.holder == tenure_->applicant.holder &&
        belongs_to(*entry, tenure_->applicant.name)) {
        NodeRecord record = entry->record;
        record.horizon = horizon;
        record.last_report = tenure_->last_report.value_or(record.last_report);
        (void)store_->write(number, entry, record, Presence::kAbsent, by);
    }
    is_conversing_ = false;
}

std::optional<Survey> Member::list() {
    std::optional<Survey> survey;
    const bool is_read = converse([&] {
        survey = store_->read(std::nullopt, deadline());
        return survey ? Pass::kDone : Pass::kFailed;
    });
    return is_read ? survey : std::nullopt;
}

ReleaseAnswer Member::release(const NodeName& name) {
    ReleaseAnswer answer{Release::kUnknownName};
    return converse([&] { return try_release(name, answer); }) ? answer : ReleaseAnswer{};
}

// A name has a record for each of its disposable lives.
Member::Pass Member::try_release(const NodeName& name, ReleaseAnswer& answer) {
    const std::optional<Survey> survey = store_->read(std::nullopt, deadline());
    if (!survey) {
        return Pass::kFailed;
    }
    for (const Entry& entry : survey->entries) {
        if (belongs_to(entry, name) && entry.is_live) {
            answer = {Release::kLive, entry.version};
            return Pass::kDone;
        }
    }
    for (const Entry& entry : survey->entries) {
        if (belongs_to(entry, name)) {
            const NodeRecord record = released(entry, survey->registry_now);
            const Written written =
                store_->write(entry.number, &entry, record, Presence::kAbsent, deadline());
            if (written != Written::kYes) {
                return after_write(written);
            }
        }
        // Asking twice is no error: the first answer may have been lost.
        if (entry.record.name == name) {
            answer.outcome = Release::kDone;
        }
    }
    return Pass::kDone;
}

bool Member::is_awaited() const {
    const std::optional<NodeLease>& lease = standing_.lease;
    const bool can_extend =
        is_online_ || (is_sticky() && standing_.obstacle == Obstacle::kUnreachable);
    if (lease && can_extend && shared_->wanted.load() >= lease->before) {
        return true;
    }
    return (lease || is_clock_refusal(standing_.obstacle)) && !standing_.judges(read_clocks());
}

// Publishes a refusal. A pass is for the caller to publish, with its lease.
bool Member::judge_clock(const Survey* survey, std::int64_t number) {
    const ClockReading now = read_clocks();
    std::optional<Micros> last_report = tenure_->last_report;
    Peers peers;
    if (survey != nullptr) {
        const Micros uncertainty = (survey->answered_at - survey->asked_at) / 2;
        peers = {survey->entries,
                 allocate_array<Micros>(survey->entries.size()),
                 survey->registry_now + (now.monotonic - survey->answered_at) + uncertainty,
                 uncertainty,
                 number,
                 tenure_->applicant.place};
        last_report = std::max(last_report, last_own_report(survey->entries, tenure_->applicant));
    }
    standing_.judged = now;
    standing_.verdict = tenure_->clock.judge(now, settings().max_clock_skew, last_report,
                                             survey != nullptr ? &peers : nullptr);
    if (standing_.verdict.kind != ClockVerdict::kPass) {
        publish(obstacle_of(standing_.verdict.kind), std::nullopt);
    }
    return standing_.verdict.kind == ClockVerdict::kPass;
}

// The time now, by the clock that passed: a step since then must not be reported.
Micros Member::judged_clock() const {
    return std::clamp<Micros>(standing_.judged.base() + monotonic_clock(), 0, kLatestTime);
}

Micros Member::plan_horizon(Micros clock, Micros after) {
    return tenure_->planner.plan(clock,
                                 std::max({after, shared_->used.load(), shared_->wanted.load()}));
}

NodeRecord Member::own_record(Micros clock, Micros horizon) const {
    const Applicant& self = tenure_->applicant;
    return {self.name,  self.assignment, self.holder,
            self.place, clock,           tenure_->clock.steady_since(),
            horizon};
}

bool Member::save(std::int64_t number, const NodeRecord& record) const {
    return !is_sticky() || write_local_record({number, origin_, record});
}

std::optional<std::int64_t> Member::held_number() const {
    return tenure_->lease ? std::optional(tenure_->lease->number) : std::nullopt;
}

bool Member::is_sticky() const {
    return tenure_->applicant.assignment == Assignment::kSticky;
}

void Member::publish(Obstacle obstacle, std::optional<NodeLease> lease) {
    const bool is_news = obstacle != standing_.obstacle;
    standing_.made_at = monotonic_clock();
    standing_.obstacle = obstacle;
    standing_.lease = lease;
    shared_->standing.store(standing_);
    if (is_news && obstacle != Obstacle::kNone) {
        ereport(WARNING, errmsg("pg_idgen: %s", summarize(explain(standing_))));
    } else if (is_news && lease) {
        ereport(LOG, errmsg("pg_idgen: reports to the node registry have resumed"));
    }
}

}  // namespace idgen::registry
