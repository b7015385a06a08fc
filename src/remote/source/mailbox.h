// Where backends leave requests for the worker, and it leaves answers.
//
// A mailbox exists from a request until its answer is collected, so a tag that is not waiting for a
// range has none. Collecting an answer removes the mailbox, so no answer is used twice. The worker
// names the request's ticket when it answers, so a late answer never reaches a newer request.
//
// One LWLock guards all mailboxes. It is taken after the reservation lock, and before every other
// LWLock.
#pragma once

#include "core/source/grant.h"
#include "generator/binding/shared_state.h"
#include "remote/source/route.h"

namespace idgen {

struct MailboxKey {
    StateKey tag;
    int caller = 0;  // 0 for the tag's next range, or the PID of a backend with a private request

    bool operator==(const MailboxKey&) const = default;
    [[nodiscard]] uint32 hash() const { return tag.hash(); }
};

// Rises with each request on this server.
using Ticket = std::uint64_t;

struct Request {
    // A probe asks a hub for one ID, only to learn its delta and remainder.
    enum Task { kFetch, kInitialize, kProbe };

    Task task;
    std::uint64_t source;  // SegmentRules::source
    SourceOrder order;     // to initialize, only `above` counts
};

struct Fault {
    int sqlstate = 0;  // set for a refusal, which a retry would not change; 0 if it is temporary
    enum Hint { kNone, kInitializeKey, kGivePassword, kSeparateHubs } hint = kNone;
    std::array<char, 1000> text{};

    [[nodiscard]] bool exists() const { return text[0] != '\0'; }
    // The text, for use in the tag's database only, whose encoding it has.
    [[nodiscard]] const char* message() const;
};

struct Delivery {
    Request request;
    Grant grant;
};

// For backends

struct Receipt {
    Ticket ticket;
    bool is_new;      // the worker has to be told
    bool is_refused;  // since `first_ticket`
    Fault fault;
};

// Posts a request, or renews the one that is there. `first_ticket` is 0 at a caller's first call,
// and afterwards the ticket which that call returned. Refusals of earlier tickets are ignored.
Receipt post_request(MailboxKey key, const Request& request, Route route, Ticket first_ticket);

// Was a request posted or refused so recently that another would be of no use?
bool was_just_asked(MailboxKey key);

std::optional<Delivery> collect_delivery(MailboxKey key);

struct MailboxStatus {
    std::optional<Delivery> delivery;
    Fault fault;
};

MailboxStatus inspect_mailbox(MailboxKey key);

// Records a failure that a backend noticed, so that the status view shows it.
void note_fault(MailboxKey key, const char* text);

void remove_mailbox(MailboxKey key);
void remove_mailbox_on_error(MailboxKey key);

// Sleeps until the worker answers or refuses any request, or for at most `duration`. The caller
// holds no LWLock or reservation lock, and calls ConditionVariableCancelSleep() after its last
// wait.
void wait_for_answer(Micros duration);

// For the worker

// Makes a new worker see the requests that its predecessor had taken.
void requeue_taken_requests();

// Calls `take` with each new request. The route lasts only for the call.
void take_requests(void (*take)(MailboxKey, Ticket, Route));

// The latest form of a request, or nothing if nobody wants it any more.
std::optional<Request> current_request(MailboxKey key, Ticket ticket);

void deliver(MailboxKey key, Ticket ticket, const Delivery& delivery);

// If the fault is a refusal, the request is closed. Otherwise the worker goes on trying.
void report_fault(MailboxKey key, Ticket ticket, const Fault& fault);

// Removes the mailboxes of tags that have lost their shared state.
void remove_orphaned_mailboxes();

class WorkerControl;
WorkerControl& source_worker();

}  // namespace idgen
