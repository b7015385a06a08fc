// The background worker that talks to every source of a server.
//
// There is one, because a stock server has only eight slots. It waits on all its sockets at once,
// so a source that never answers holds up only its own queue. It keeps nothing that matters: the
// requests stay in their mailboxes, and a range that is lost on the way is a gap.
//
// It stays while any tag that has asked it for a range has a source. If it gave its slot back,
// parallel queries could take the last one, and that tag's draws would fail.
#include "remote/worker.h"

#include "remote/source/channel.h"
#include "remote/source/provider.h"
#include "server/clock.h"

namespace idgen {
namespace {

constexpr Micros kWorkerIdleTimeout = 10 * kSecond;
// DROP DATABASE on a source waits five seconds for sessions to end, so we close ours sooner.
constexpr Micros kConnectionIdleTimeout = 3 * kSecond;
// For this long, we remember that a source has failed, and which of its addresses answers.
constexpr Micros kLinkLifetime = 5 * kMinute;
// A hub that has failed is asked for its delta and remainder again after this long.
constexpr Micros kProbeInterval = kMinute;
constexpr Micros kSweepInterval = 5 * kSecond;

struct Job;

// One endpoint, and the jobs that wait for it.
struct Link {
    Endpoint endpoint;
    Channel* channel;
    int users = 0;  // jobs that have it on their route
    List* queue = NIL;
    Job* serving = nullptr;
    Micros since = 0;  // when the last attempt began, or ended
    int failures = 0;  // in a row

    [[nodiscard]] bool is_open() const { return channel->socket() != PGINVALID_SOCKET; }

    // When it next needs attention, unless its socket calls for it sooner.
    [[nodiscard]] Micros due_at() const {
        if (serving != nullptr) {
            return std::min(since + channel->attempt_timeout(), channel->resume_at());
        }
        if (queue != NIL) {
            return failures > 0 ? since + retry_pause(failures, endpoint.attempt_timeout()) : 0;
        }
        if (is_open()) {
            return since + kConnectionIdleTimeout;
        }
        return users > 0 ? INT64_MAX : since + kLinkLifetime;
    }
};

// A request. It is tried once at each of its links, which is one round. If all fail, it waits and
// then begins another round.
struct Job {
    MailboxKey key;
    Ticket ticket;
    char* tag;
    std::array<Link*, kMaxSources> route{};
    std::size_t length = 0;
    std::size_t attempts = 0;  // made in this round
    std::array<bool, kMaxSources> has_tried{};
    Request request{};
    Fault fault{};  // of this round
    int failed_rounds = 0;
    Micros retry_at = 0;

    // A hub's range waits here while the other hubs are probed.
    std::optional<Grant> held = std::nullopt;
    const Link* giver = nullptr;
    std::array<bool, kMaxSources> has_probed{};
};

// All of these are in TopMemoryContext. The current context is reset after each wait.
List* links = NIL;
List* jobs_to_retry = NIL;
int job_count = 0;

template <typename Action>
auto in_top_context(Action action) {
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    auto result = action();
    MemoryContextSwitchTo(caller);
    return result;
}

void append(List*& list, void* element) {
    list = in_top_context([&] { return lappend(list, element); });
}

Link* link_at(int index) {
    return static_cast<Link*>(list_nth(links, index));
}

Link* link_for(Endpoint endpoint) {
    for (int i = 0; i < list_length(links); ++i) {
        if (link_at(i)->endpoint.bytes() == endpoint.bytes()) {
            return link_at(i);
        }
    }
    const SourceProvider* provider = find_source_provider(endpoint.wrapper());
    Assert(provider != nullptr);
    Link* link = in_top_context([&] {
        const Endpoint copy(copy_bytes(endpoint.bytes()));
        return new (palloc(sizeof(Link))) Link{copy, provider->new_channel(copy)};
    });
    append(links, link);
    return link;
}

void free_link(Link* link) {
    Assert(link->users == 0 && link->serving == nullptr && link->queue == NIL && !link->is_open());
    pfree(link->channel);
    pfree(const_cast<char*>(link->endpoint.bytes().data()));
    pfree(link);
}

// Links are tried in the order of the route, except that failing ones come last. Among those, the
// one that failed longest ago comes first.
void queue_at_next_link(Job& job) {
    const auto rank = [&](std::size_t i) {
        return job.has_tried[i] ? INT64_MAX : job.route[i]->failures > 0 ? job.route[i]->since : 0;
    };
    std::size_t best = 0;
    for (std::size_t i = 1; i < job.length; ++i) {
        best = rank(i) < rank(best) ? i : best;
    }
    Assert(!job.has_tried[best]);
    job.has_tried[best] = true;
    append(job.route[best]->queue, &job);
}

void add_job(MailboxKey key, Ticket ticket, Route route) {
    Job* job = in_top_context([&] {
        return new (palloc(sizeof(Job))) Job{key, ticket, pstrdup(route.tag())};
    });
    route.each_endpoint([&](Endpoint endpoint) {
        Link* link = link_for(endpoint);
        ++link->users;
        Assert(job->length < job->route.size());
        job->route[job->length++] = link;
    });
    ++job_count;
    queue_at_next_link(*job);
}

void free_job(Job* job) {
    for (Link* link : std::span(job->route.data(), job->length)) {
        Assert(link->users > 0 && link->serving != job);
        --link->users;
    }
    --job_count;
    pfree(job->tag);
    pfree(job);
}

NoteKey note_key(const Job& job, const Link& link) {
    return {job.key.tag, hash_text(link.endpoint.name())};
}

// Hubs that share a tag must give different numbers, so the held range is compared with what each
// of the others last gave. One that we do not know, or that seems to conflict, is asked first. One
// that does not answer stops nothing, unless it is known to conflict.
void deliver_unless_hubs_conflict(Job* job, Micros now) {
    const Range& range = job->held->range;
    const Residue given{range.delta, range.first % range.delta};
    for (std::size_t i = 0; i < job->length; ++i) {
        Link& other = *job->route[i];
        const auto known = source_notes().find(note_key(*job, other)).memory.residue();
        if (&other == job->giver || (known && !known->overlaps(given))) {
            continue;
        }
        const bool may_answer = other.failures == 0 || known || now - other.since > kProbeInterval;
        if (may_answer && !std::exchange(job->has_probed[i], true)) {
            append(other.queue, job);
            return;
        }
        if (known) {
            const char* text = psprintf(
                "hub \"%s\" has delta %s and remainder %s, and hub \"%s\" has %s and %s, so both "
                "give the same IDs",
                job->giver->endpoint.name(), decimal(given.delta), decimal(given.remainder),
                other.endpoint.name(), decimal(known->delta), decimal(known->remainder));
            report_fault(job->key, job->ticket,
                         failure(Outcome::kDeclined, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, text,
                                 Fault::kSeparateHubs)
                             .fault);
            free_job(job);
            return;
        }
    }
    deliver(job->key, job->ticket, {job->request, *job->held});
    free_job(job);
}

// A round ends in a refusal only if every source refused.
void fail_attempt(Job* job, const Link& link, const Fault& fault, Micros now) {
    if (job->held) {
        deliver_unless_hubs_conflict(job, now);
        return;
    }
    Fault& round = job->fault;
    if (job->attempts == 0 || fault.sqlstate == 0) {
        round.sqlstate = fault.sqlstate;
        round.hint = fault.hint;
    }
    const std::size_t used = job->attempts == 0 ? 0 : strlen(round.text.data());
    snprintf(round.text.data() + used, round.text.size() - used, "%ssource \"%s\": %s",
             used > 0 ? "; " : "", link.endpoint.name(), fault.text.data());
    if (++job->attempts < job->length) {
        queue_at_next_link(*job);
        return;
    }

    report_fault(job->key, job->ticket, round);
    if (round.sqlstate != 0) {
        free_job(job);
        return;
    }
    job->attempts = 0;
    job->has_tried = {};
    job->retry_at = now + retry_pause(++job->failed_rounds, link.endpoint.attempt_timeout());
    append(jobs_to_retry, job);
}

// The other jobs in the queue would fail in the same way, so they all move to their next link.
void break_link(Link& link, Job* job, const Fault& fault, Micros now) {
    link.channel->abandon();
    if (link.failures++ == 0) {
        ereport(LOG, errmsg("source \"%s\" of pg_idgen is unavailable: %s", link.endpoint.name(),
                            fault.text.data()));
    }
    List* queue = std::exchange(link.queue, NIL);
    fail_attempt(job, link, fault, now);
    for (int i = 0; i < list_length(queue); ++i) {
        fail_attempt(static_cast<Job*>(list_nth(queue, i)), link, fault, now);
    }
    list_free(queue);
}

// Before the job's answer, so that whoever has that also finds the warnings.
void take_note(const Job& job, const Link& link, const Outcome& outcome) {
    SourceReport report = link.channel->report();
    if (outcome.status == Outcome::kGranted && job.request.task == Request::kFetch) {
        report.memory.last_given = job.held ? report.memory.last_given : outcome.grant.range.last;
        if (!outcome.grant.is_block) {
            report.memory.set_residue(outcome.grant.range);
        }
    }
    source_notes().record(note_key(job, link), hash_text(link.endpoint.bytes()), report);
}

void handle_outcome(Link& link, const Outcome& outcome) {
    if (outcome.status == Outcome::kPending) {
        return;
    }
    Job* job = std::exchange(link.serving, nullptr);
    link.since = monotonic_clock();
    take_note(*job, link, outcome);
    if (outcome.status == Outcome::kBroken) {
        break_link(link, job, outcome.fault, link.since);
        return;
    }
    if (std::exchange(link.failures, 0) > 0) {
        ereport(LOG, errmsg("source \"%s\" of pg_idgen is available again", link.endpoint.name()));
    }
    if (outcome.status == Outcome::kGranted && job->length > 1 && !outcome.grant.is_block) {
        if (!job->held) {
            job->held = outcome.grant;
            job->giver = &link;
        }
        deliver_unless_hubs_conflict(job, link.since);
    } else if (outcome.status == Outcome::kGranted) {
        deliver(job->key, job->ticket, {job->request, outcome.grant});
        free_job(job);
    } else {
        fail_attempt(job, link, outcome.fault, link.since);
    }
}

void serve_next(Link& link) {
    Assert(link.serving == nullptr);
    auto* job = static_cast<Job*>(linitial(link.queue));
    link.queue = list_delete_first(link.queue);
    const std::optional<Request> request = current_request(job->key, job->ticket);
    if (!request) {
        free_job(job);
        return;
    }
    job->request = job->held ? job->request : *request;
    link.serving = job;
    link.since = monotonic_clock();
    const SourceMemory memory = source_notes().find(note_key(*job, link)).memory;
    handle_outcome(
        link, link.channel->begin(
                  job->tag, job->held ? Request{Request::kProbe, request->source, {}} : *request,
                  memory));
}

// Requeues the jobs whose pause is over, and returns when the next pause ends.
Micros retry_due_jobs(Micros now) {
    Micros next = INT64_MAX;
    int kept = 0;
    for (int i = 0; i < list_length(jobs_to_retry); ++i) {
        auto* job = static_cast<Job*>(list_nth(jobs_to_retry, i));
        if (job->retry_at <= now) {
            queue_at_next_link(*job);
        } else {
            next = std::min(next, job->retry_at);
            lfirst(list_nth_cell(jobs_to_retry, kept++)) = job;
        }
    }
    if (kept == 0) {
        list_free(jobs_to_retry);
    }
    jobs_to_retry = kept == 0 ? NIL : list_truncate(jobs_to_retry, kept);
    return next;
}

void run_due_links(Micros now) {
    for (int i = list_length(links) - 1; i >= 0; --i) {
        Link& link = *link_at(i);
        if (link.due_at() > now) {
            continue;
        }
        if (link.serving != nullptr && now < link.since + link.channel->attempt_timeout()) {
            handle_outcome(link, link.channel->resume());
        } else if (link.serving != nullptr) {
            handle_outcome(link, failure(Outcome::kBroken, 0, "no answer in time"));
        } else if (link.queue != NIL) {
            serve_next(link);
        } else if (link.is_open()) {
            link.channel->close();
        } else {
            links = list_delete_nth_cell(links, i);
            free_link(&link);
        }
    }
}

// Waits for a socket, the latch, a link that is due, or `deadline`.
void await_events(Micros deadline) {
    const int capacity = list_length(links) + 2;
    WaitEventSet* set = new_wait_event_set(capacity);
    AddWaitEventToSet(set, WL_EXIT_ON_PM_DEATH, PGINVALID_SOCKET, nullptr, nullptr);
    AddWaitEventToSet(set, WL_LATCH_SET, PGINVALID_SOCKET, MyLatch, nullptr);
    for (int i = 0; i < list_length(links); ++i) {
        Link* link = link_at(i);
        deadline = std::min(deadline, link->due_at());
        if (link->is_open()) {
            const int events =
                link->serving != nullptr ? link->channel->events() : WL_SOCKET_READABLE;
            AddWaitEventToSet(set, events, link->channel->socket(), nullptr, link);
        }
    }
    const Micros left = std::max<Micros>(deadline - monotonic_clock(), 0);
    auto* events = static_cast<WaitEvent*>(palloc(capacity * sizeof(WaitEvent)));
    const int count = WaitEventSetWait(set, (left + kMillisecond - 1) / kMillisecond, events,
                                       capacity, wait_event(WaitFor::kSource));
    FreeWaitEventSet(set);

    for (const WaitEvent& event : std::span(events, count)) {
        auto* link = static_cast<Link*>(event.user_data);
        if (link == nullptr) {
            ResetLatch(MyLatch);
        } else if (link->serving != nullptr) {
            handle_outcome(*link, link->channel->resume());
        } else {
            link->channel->close();  // an idle socket is readable only if the source is closing it
        }
    }
}

void serve_until_idle() {
    MemoryContext scratch =
        AllocSetContextCreate(TopMemoryContext, "pg_idgen sources", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(scratch);
    Micros busy_at = monotonic_clock();
    Micros sweep_at = 0;
    bool is_needed = false;
    for (;;) {
        handle_worker_signals();
        take_requests(add_job);
        const Micros now = monotonic_clock();
        if (now >= sweep_at) {
            remove_orphaned_mailboxes();
            is_needed = source_notes().sweep();
            sweep_at = now + kSweepInterval;
        }
        if (job_count > 0 || is_needed) {
            busy_at = now;
        } else if (now - busy_at >= kWorkerIdleTimeout) {
            return;
        }
        run_due_links(now);
        await_events(std::min({retry_due_jobs(now), sweep_at, busy_at + kWorkerIdleTimeout}));
        MemoryContextReset(scratch);
    }
}

void save_notes(int /*code*/, Datum /*argument*/) {
    LWLockReleaseAll();  // after an error
    source_notes().save();
}

}  // namespace

extern "C" PGDLLEXPORT void idgen_source_worker(Datum /*argument*/) {
    set_up_worker();
    if (source_worker().attach()) {
        before_shmem_exit(save_notes, 0);
        requeue_taken_requests();
        serve_until_idle();
    }
}

}  // namespace idgen
