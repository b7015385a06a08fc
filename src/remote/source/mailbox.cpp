#include "remote/source/mailbox.h"

#include "remote/source/notes.h"
#include "remote/worker.h"
#include "server/clock.h"
#include "server/shared_table.h"

namespace idgen {
namespace {

// The route's bytes follow it.
struct Mailbox {
    enum State { kPosted, kTaken, kAnswered, kClosed };

    MailboxKey key{};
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

struct SharedMailboxes {
    SharedMailboxes() {
        initialize_lock(&lock);
        ConditionVariableInit(&answered);
    }

    LWLock lock{};
    ConditionVariable answered{};
    WorkerControl worker;
    Ticket last_ticket = 0;
    bool has_new_requests = false;
    SharedTable<Mailbox, 256> mailboxes;
    SourceNotes notes;
};

SharedMailboxes& shared() {
    return shared_singleton<SharedMailboxes>(Singleton::kSources);
}

void lock_mailboxes(LWLockMode mode) {
    Assert(!holds_lwlock());
    LWLockAcquire(&shared().lock, mode);
}

Mailbox* add_mailbox(MailboxKey key, Route route) {
    Assert(LWLockHeldByMeInMode(&shared().lock, LW_EXCLUSIVE));
    Mailbox* mailbox = shared().mailboxes.add(key, route.bytes.size());
    if (mailbox == nullptr) {
        report_shared_memory_full();
    }
    mailbox->route_size = route.bytes.size();
    std::copy(route.bytes.begin(), route.bytes.end(), reinterpret_cast<char*>(mailbox + 1));
    return mailbox;
}

// Runs `action` under the lock, if there is such a mailbox.
template <typename Action>
void with_mailbox(MailboxKey key, LWLockMode mode, Action action) {
    lock_mailboxes(mode);
    if (Mailbox* mailbox = shared().mailboxes.find(key)) {
        action(*mailbox);
    }
    LWLockRelease(&shared().lock);
}

template <typename Action>
void with_taken_mailbox(MailboxKey key, Ticket ticket, Action action) {
    Assert(shared().worker.is_this_process());
    with_mailbox(key, LW_EXCLUSIVE, [&](Mailbox& mailbox) {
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

Receipt post_request(MailboxKey key, const Request& request, Route route, Ticket first_ticket) {
    const Micros now = monotonic_clock();
    lock_mailboxes(LW_EXCLUSIVE);
    Assert(first_ticket <= shared().last_ticket);
    Mailbox* mailbox = shared().mailboxes.find(key);
    // Only a caller's first post may replace the route. Otherwise two callers who had read
    // different options would keep replacing each other's request.
    if (mailbox != nullptr && (mailbox->contents.request.source != request.source ||
                               (first_ticket == 0 && mailbox->state != Mailbox::kAnswered &&
                                mailbox->route().bytes != route.bytes))) {
        shared().mailboxes.remove(key);
        mailbox = nullptr;
    }
    if (mailbox == nullptr) {
        mailbox = add_mailbox(key, route);
    }

    const bool is_refused = first_ticket != 0 && mailbox->refused_ticket >= first_ticket &&
                            mailbox->fault.sqlstate != 0;
    const bool is_new = mailbox->state == Mailbox::kClosed && !is_refused;
    if (is_new) {
        mailbox->state = Mailbox::kPosted;
        mailbox->ticket = ++shared().last_ticket;
        shared().has_new_requests = true;
    }
    if (mailbox->state != Mailbox::kAnswered) {
        mailbox->contents.request = request;
        mailbox->touched_at = now;
    }
    const Receipt receipt{mailbox->ticket, is_new, is_refused, mailbox->fault};
    LWLockRelease(&shared().lock);
    return receipt;
}

bool was_just_asked(MailboxKey key) {
    constexpr Micros kAfterRequest = 100 * kMillisecond;
    constexpr Micros kAfterRefusal = kSecond;

    const Micros now = monotonic_clock();
    bool was_asked = false;
    with_mailbox(key, LW_SHARED, [&](const Mailbox& mailbox) {
        const Micros min_interval =
            mailbox.state == Mailbox::kClosed ? kAfterRefusal : kAfterRequest;
        was_asked = mailbox.state != Mailbox::kAnswered && now - mailbox.touched_at < min_interval;
    });
    return was_asked;
}

std::optional<Delivery> collect_delivery(MailboxKey key) {
    std::optional<Delivery> delivery;
    with_mailbox(key, LW_EXCLUSIVE, [&](const Mailbox& mailbox) {
        if (mailbox.state == Mailbox::kAnswered) {
            delivery = mailbox.contents;
            shared().mailboxes.remove(key);
        }
    });
    return delivery;
}

MailboxStatus inspect_mailbox(MailboxKey key) {
    MailboxStatus status;
    with_mailbox(key, LW_SHARED, [&](const Mailbox& mailbox) {
        if (mailbox.state == Mailbox::kAnswered) {
            status.delivery = mailbox.contents;
        } else {
            status.fault = mailbox.fault;
        }
    });
    return status;
}

void note_fault(MailboxKey key, const char* text) {
    with_mailbox(key, LW_EXCLUSIVE, [&](Mailbox& mailbox) {
        mailbox.fault = {};
        strlcpy(mailbox.fault.text.data(), text, mailbox.fault.text.size());
    });
}

void remove_mailbox(MailboxKey key) {
    with_mailbox(key, LW_EXCLUSIVE, [&](Mailbox&) { shared().mailboxes.remove(key); });
}

void remove_mailbox_on_error(MailboxKey key) {
    // The server releases LWLocks only later, and the error may have been raised under this one.
    if (LWLockHeldByMe(&shared().lock)) {
        HOLD_INTERRUPTS();  // the error reset the count that the release lowers
        LWLockRelease(&shared().lock);
    }
    remove_mailbox(key);
}

void wait_for_answer(Micros duration) {
    Assert(!holds_lwlock());
    ConditionVariableTimedSleep(&shared().answered, (duration + kMillisecond - 1) / kMillisecond,
                                wait_event(WaitFor::kSource));
    CHECK_FOR_INTERRUPTS();
}

void requeue_taken_requests() {
    Assert(shared().worker.is_this_process());
    lock_mailboxes(LW_EXCLUSIVE);
    shared().mailboxes.each([](Mailbox& mailbox) {
        if (mailbox.state == Mailbox::kTaken) {
            mailbox.state = Mailbox::kPosted;
        }
    });
    shared().has_new_requests = true;
    LWLockRelease(&shared().lock);
}

void take_requests(void (*take)(MailboxKey, Ticket, Route)) {
    Assert(shared().worker.is_this_process());
    lock_mailboxes(LW_EXCLUSIVE);
    if (shared().has_new_requests) {
        shared().mailboxes.each([&](Mailbox& mailbox) {
            if (mailbox.state == Mailbox::kPosted) {
                mailbox.state = Mailbox::kTaken;
                take(mailbox.key, mailbox.ticket, mailbox.route());
            }
        });
        shared().has_new_requests = false;
    }
    LWLockRelease(&shared().lock);
}

std::optional<Request> current_request(MailboxKey key, Ticket ticket) {
    // The worker cannot see that a database was dropped, so it gives up a request that nobody has
    // renewed for this long.
    constexpr Micros kRequestLifetime = 10 * kMinute;

    const Micros now = monotonic_clock();
    std::optional<Request> request;
    with_taken_mailbox(key, ticket, [&](Mailbox& mailbox) {
        if (now - mailbox.touched_at < kRequestLifetime) {
            request = mailbox.contents.request;
        } else {
            mailbox.state = Mailbox::kClosed;
        }
    });
    return request;
}

void deliver(MailboxKey key, Ticket ticket, const Delivery& delivery) {
    with_taken_mailbox(key, ticket, [&](Mailbox& mailbox) {
        Assert(delivery.request.source == mailbox.contents.request.source);
        mailbox.state = Mailbox::kAnswered;
        mailbox.contents = delivery;
        mailbox.fault = {};
    });
    ConditionVariableBroadcast(&shared().answered);
}

void report_fault(MailboxKey key, Ticket ticket, const Fault& fault) {
    const Micros now = monotonic_clock();
    with_taken_mailbox(key, ticket, [&](Mailbox& mailbox) {
        mailbox.fault = fault;
        if (fault.sqlstate != 0) {
            mailbox.state = Mailbox::kClosed;
            mailbox.refused_ticket = ticket;
            mailbox.touched_at = now;
        }
    });
    if (fault.sqlstate != 0) {
        ConditionVariableBroadcast(&shared().answered);
    }
}

void remove_orphaned_mailboxes() {
    lock_mailboxes(LW_EXCLUSIVE);
    shared().mailboxes.remove_if([](const Mailbox& mailbox) {
        bool has_state = false;
        inspect_state(mailbox.key.tag, [&](const SharedState&) { has_state = true; });
        return !has_state;
    });
    LWLockRelease(&shared().lock);
}

SourceNotes& source_notes() {
    return shared().notes;
}

WorkerControl& source_worker() {
    return shared().worker;
}

}  // namespace idgen
