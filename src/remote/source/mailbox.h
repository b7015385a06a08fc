// Where backends leave requests for the worker, and it leaves answers.
//
// A mailbox exists from a request until its answer is collected, so local tags and well-stocked
// remote ones have none. Collecting removes it, and the worker answers a ticket and not an address:
// no answer is taken twice, or reaches a mailbox that was emptied meanwhile.
//
// One LWLock guards them all. It comes after the reservation lock, and before the generators' own.
#pragma once

#include "core/source/grant.h"
#include "generator/shared_state.h"
#include "remote/source/route.h"

namespace idgen {

struct Address {
    StateKey tag;
    int caller = 0;  // a process ID, for a request that is its own; 0 for the tag's next range

    bool operator==(const Address&) const = default;
    [[nodiscard]] uint32 hash() const { return tag.hash(); }
};

// Rises with each request on this server.
using Ticket = std::uint64_t;

struct Request {
    enum Task { kFetch, kInitialize };

    Task task;
    std::uint64_t source;  // Cut::source
    SourceOrder order;     // to initialize, only `above` counts
};

struct Fault {
    int sqlstate = 0;  // of a refusal, which asking again will not change; 0 for a passing failure
    enum Remedy { kNone, kInitializeKey, kGivePassword } remedy = kNone;
    std::array<char, 600> text{};

    [[nodiscard]] bool exists() const { return text[0] != '\0'; }
    // For a backend of the tag's database.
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

// Leaves a request, or renews the one that is there. A caller who has posted before passes the
// ticket that it got then, and otherwise 0: refusals from before that do not count.
Receipt post_request(Address address, const Request& request, Route route, Ticket first_ticket);

// Was a request posted or refused so lately that another would be of no use?
bool was_just_asked(Address address);

std::optional<Delivery> collect_delivery(Address address);

struct MailboxStatus {
    std::optional<Delivery> delivery;
    Fault fault;
};

MailboxStatus inspect_mailbox(Address address);

// Shows a failure that a backend has seen itself.
void note_fault(Address address, const char* text);

void remove_mailbox(Address address);
void remove_mailbox_on_error(Address address);

// Sleeps until the worker has news for anybody, or at most `duration`. The caller holds no lock,
// and calls ConditionVariableCancelSleep() when it has waited enough.
void await_news(Micros duration);

// For the worker

// Makes a new worker see the requests that its predecessor had taken.
void release_requests();

// Calls `take` with each new request. The route lasts only for the call.
void take_requests(void (*take)(Address, Ticket, Route));

// The latest form of a request, or nothing if nobody wants it any more.
std::optional<Request> standing_request(Address address, Ticket ticket);

void deliver(Address address, Ticket ticket, const Delivery& delivery);

// A refusal ends the request.
void report_fault(Address address, Ticket ticket, const Fault& fault);

// Removes the mailboxes of tags that have lost their shared state.
void remove_orphaned_mailboxes();

class WorkerSeat;
WorkerSeat& source_worker_seat();

}  // namespace idgen
