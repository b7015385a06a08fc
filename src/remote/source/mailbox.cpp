#include "remote/source/mailbox.h"

#include "remote/worker.h"
#include "server/clock.h"
#include "server/shared_table.h"

namespace idgen {
namespace {

// The route's bytes follow it.
struct Mailbox {
    enum State { kPosted, kTaken, kAnswered, kClosed };

    Address key{};
    std::size_t route_size = 0;
    State state = kClosed;
    Ticket ticket = 0;
    Ticket refused_ticket = 0;
    Micros touched_at = 0;  // when it was last posted or refused
    Delivery contents{};
    Fault fault{};

    [[nodiscard]] Route route() const {
        return {{reinterpret_cast<const char*>(this + 1), route_size}};
    }
};

struct PostOffice {
    PostOffice() {
        initialize_lock(&lock);
        ConditionVariableInit(&news);
    }

    LWLock lock{};
    ConditionVariable news{};
    WorkerSeat seat;
    Ticket last_ticket = 0;
    bool has_new_requests = false;
    SharedTable<Mailbox, 256> mailboxes;
};

PostOffice& office() {
    return shared_singleton<PostOffice>(Singleton::kSources);
}

Mailbox* add_mailbox(Address address, Route route) {
    Mailbox* mailbox = office().mailboxes.add(address, route.bytes.size());
    if (mailbox == nullptr) {
        report_shared_memory_full();
    }
    mailbox->route_size = route.bytes.size();
    std::copy(route.bytes.begin(), route.bytes.end(), reinterpret_cast<char*>(mailbox + 1));
    return mailbox;
}

// Runs `action` under the lock, if there is such a mailbox.
template <typename Action>
void with_mailbox(Address address, LWLockMode mode, Action action) {
    LWLockAcquire(&office().lock, mode);
    if (Mailbox* mailbox = office().mailboxes.find(address)) {
        action(*mailbox);
    }
    LWLockRelease(&office().lock);
}

template <typename Action>
void with_taken_mailbox(Address address, Ticket ticket, Action action) {
    with_mailbox(address, LW_EXCLUSIVE, [&](Mailbox& mailbox) {
        if (mailbox.ticket == ticket && mailbox.state == Mailbox::kTaken) {
            action(mailbox);
        }
    });
}

}  // namespace

const char* Fault::message() const {
    // The name of a source may have been cut in the middle of a character.
    const int length = static_cast<int>(strlen(text.data()));
    return pnstrdup(text.data(),
                    pg_encoding_verifymbstr(GetDatabaseEncoding(), text.data(), length));
}

Receipt post_request(Address address, const Request& request, Route route, Ticket first_ticket) {
    const Micros now = monotonic_clock();
    LWLockAcquire(&office().lock, LW_EXCLUSIVE);
    Mailbox* mailbox = office().mailboxes.find(address);
    // Only a newcomer changes the route. Callers who saw different options would otherwise undo
    // each other's requests for as long as they waited.
    if (mailbox != nullptr && (mailbox->contents.request.source != request.source ||
                               (first_ticket == 0 && mailbox->state != Mailbox::kAnswered &&
                                mailbox->route().bytes != route.bytes))) {
        office().mailboxes.remove(address);
        mailbox = nullptr;
    }
    if (mailbox == nullptr) {
        mailbox = add_mailbox(address, route);
    }

    const bool is_refused = first_ticket != 0 && mailbox->refused_ticket >= first_ticket &&
                            mailbox->fault.sqlstate != 0;
    const bool is_new = mailbox->state == Mailbox::kClosed && !is_refused;
    if (is_new) {
        mailbox->state = Mailbox::kPosted;
        mailbox->ticket = ++office().last_ticket;
        office().has_new_requests = true;
    }
    if (mailbox->state != Mailbox::kAnswered) {
        mailbox->contents.request = request;
        mailbox->touched_at = now;
    }
    const Receipt receipt{mailbox->ticket, is_new, is_refused, mailbox->fault};
    LWLockRelease(&office().lock);
    return receipt;
}

bool was_just_asked(Address address) {
    constexpr Micros kAfterRequest = 100 * kMillisecond;
    constexpr Micros kAfterRefusal = kSecond;

    const Micros now = monotonic_clock();
    bool was_asked = false;
    with_mailbox(address, LW_SHARED, [&](const Mailbox& mailbox) {
        const Micros lull = mailbox.state == Mailbox::kClosed ? kAfterRefusal : kAfterRequest;
        was_asked = mailbox.state != Mailbox::kAnswered && now - mailbox.touched_at < lull;
    });
    return was_asked;
}

std::optional<Delivery> collect_delivery(Address address) {
    std::optional<Delivery> delivery;
    with_mailbox(address, LW_EXCLUSIVE, [&](const Mailbox& mailbox) {
        if (mailbox.state == Mailbox::kAnswered) {
            delivery = mailbox.contents;
            office().mailboxes.remove(address);
        }
    });
    return delivery;
}

MailboxStatus inspect_mailbox(Address address) {
    MailboxStatus status;
    with_mailbox(address, LW_SHARED, [&](const Mailbox& mailbox) {
        if (mailbox.state == Mailbox::kAnswered) {
            status.delivery = mailbox.contents;
        } else {
            status.fault = mailbox.fault;
        }
    });
    return status;
}

void note_fault(Address address, const char* text) {
    with_mailbox(address, LW_EXCLUSIVE, [&](Mailbox& mailbox) {
        mailbox.fault = {};
        strlcpy(mailbox.fault.text.data(), text, mailbox.fault.text.size());
    });
}

void remove_mailbox(Address address) {
    with_mailbox(address, LW_EXCLUSIVE, [&](Mailbox&) { office().mailboxes.remove(address); });
}

void remove_mailbox_on_error(Address address) {
    // The server releases LWLocks only later, and the error may have been raised under this one.
    if (LWLockHeldByMe(&office().lock)) {
        HOLD_INTERRUPTS();  // the error reset the count that the release lowers
        LWLockRelease(&office().lock);
    }
    remove_mailbox(address);
}

void await_news(Micros duration) {
    ConditionVariableTimedSleep(&office().news, (duration + kMillisecond - 1) / kMillisecond,
                                wait_event(WaitFor::kSource));
    CHECK_FOR_INTERRUPTS();
}

void release_requests() {
    LWLockAcquire(&office().lock, LW_EXCLUSIVE);
    office().mailboxes.each([](Mailbox& mailbox) {
        if (mailbox.state == Mailbox::kTaken) {
            mailbox.state = Mailbox::kPosted;
        }
    });
    office().has_new_requests = true;
    LWLockRelease(&office().lock);
}

void take_requests(void (*take)(Address, Ticket, Route)) {
    LWLockAcquire(&office().lock, LW_EXCLUSIVE);
    if (office().has_new_requests) {
        office().mailboxes.each([&](Mailbox& mailbox) {
            if (mailbox.state == Mailbox::kPosted) {
                mailbox.state = Mailbox::kTaken;
                take(mailbox.key, mailbox.ticket, mailbox.route());
            }
        });
        office().has_new_requests = false;
    }
    LWLockRelease(&office().lock);
}

std::optional<Request> standing_request(Address address, Ticket ticket) {
    // The worker cannot see that a database was dropped, so it does not go on for ever.
    constexpr Micros kInterest = 10 * kMinute;

    const Micros now = monotonic_clock();
    std::optional<Request> request;
    with_taken_mailbox(address, ticket, [&](Mailbox& mailbox) {
        if (now - mailbox.touched_at < kInterest) {
            request = mailbox.contents.request;
        } else {
            mailbox.state = Mailbox::kClosed;
        }
    });
    return request;
}

void deliver(Address address, Ticket ticket, const Delivery& delivery) {
    with_taken_mailbox(address, ticket, [&](Mailbox& mailbox) {
        mailbox.state = Mailbox::kAnswered;
        mailbox.contents = delivery;
        mailbox.fault = {};
    });
    ConditionVariableBroadcast(&office().news);
}

void report_fault(Address address, Ticket ticket, const Fault& fault) {
    const Micros now = monotonic_clock();
    with_taken_mailbox(address, ticket, [&](Mailbox& mailbox) {
        mailbox.fault = fault;
        if (fault.sqlstate != 0) {
            mailbox.state = Mailbox::kClosed;
            mailbox.refused_ticket = ticket;
            mailbox.touched_at = now;
        }
    });
    if (fault.sqlstate != 0) {
        ConditionVariableBroadcast(&office().news);
    }
}

void remove_orphaned_mailboxes() {
    LWLockAcquire(&office().lock, LW_EXCLUSIVE);
    office().mailboxes.remove_if([](const Mailbox& mailbox) {
        bool has_state = false;
        inspect_state(mailbox.key.tag, [&](const SharedState&) { has_state = true; });
        return !has_state;
    });
    LWLockRelease(&office().lock);
}

WorkerSeat& source_worker_seat() {
    return office().seat;
}

}  // namespace idgen
