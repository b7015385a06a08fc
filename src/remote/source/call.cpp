#include "remote/source/call.h"

#include "generator/counter/reservation.h"
#include "remote/worker.h"
#include "server/clock.h"
#include "server/datum.h"
#include "server/roles.h"

namespace idgen {
namespace {

constexpr WorkerKind kSourceWorker{"pg_idgen sources", "idgen_source_worker"};

const char* hint_for(Fault::Hint hint, ObjectName tag, const SourceProvider& provider) {
    switch (hint) {
        case Fault::kInitializeKey:
            return psprintf(
                "Call idgen.source_init(%s, past), with past at or above every ID that any server "
                "has reserved.",
                quote_literal_cstr(printable(tag.name)));
        case Fault::kGivePassword:
            return provider.password_hint;
        case Fault::kSeparateHubs:
            return "Give the hubs' tags the same delta and different remainders with "
                   "segment_alter(), and advance each past the IDs of all.";
        case Fault::kNone:
            break;
    }
    return nullptr;
}

}  // namespace

SourceCall::SourceCall(MailboxKey key, ObjectName tag, std::string_view source)
    : key_(key),
      tag_(tag),
      source_(source),
      sources_(resolve_sources(tag, SourceNames(source), owner_of(key.tag.counter))),
      deadline_(monotonic_clock() + sources_.timeout) {}

void SourceCall::post(const Request& request) {
    // Check for the module here, since an error in the worker would reach only the log.
    if (provider().module != nullptr) {
        require_module(*provider().module);
    }
    task_ = request.task;
    receipt_ = post_request(key_, request, sources_.route, first_ticket_);
    if (first_ticket_ == 0) {
        first_ticket_ = receipt_.ticket;
    }

    WorkerControl& worker = source_worker();
    if ((!receipt_.is_new && worker.is_running()) || receipt_.is_refused ||
        worker.start_or_wake(kSourceWorker)) {
        without_slot_since_.reset();
    } else if (!without_slot_since_) {
        without_slot_since_ = monotonic_clock();
        note_fault(key_, "no background worker slot is free");
    }
}

void SourceCall::wait() {
    Assert(first_ticket_ != 0 && !is_reserving());
    // We wake this often, to notice that the worker has exited.
    constexpr Micros kLongestSleep = 20 * kMillisecond;
    // A slot is freed a moment after its worker exits, and parallel queries hold some briefly.
    constexpr Micros kSlotTimeout = kSecond;

    const Fault& fault = receipt_.fault;
    if (receipt_.is_refused) {
        report(fault.sqlstate, fault.message(), hint_for(fault.hint, tag_, provider()));
    }
    const Micros now = monotonic_clock();
    if (without_slot_since_ && now >= std::min(*without_slot_since_ + kSlotTimeout, deadline_)) {
        report_no_worker_slot(kSourceWorker);
    }
    if (now >= deadline_) {
        const bool has_reason = fault.exists() && fault.sqlstate == 0;
        const char* reason = has_reason
                                 ? fault.message()
                                 : psprintf("source \"%s\": no answer in time", printable(source_));
        if (!has_reason) {
            note_fault(key_, reason);
        }
        report(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION, reason,
               psprintf("Bring the source back, or raise its timeout of %lld ms.",
                        static_cast<long long>(sources_.timeout / kMillisecond)));
    }
    wait_for_answer(std::min(deadline_ - now, kLongestSleep));
}

void SourceCall::done() {
    ConditionVariableCancelSleep();
}

void SourceCall::report(int sqlstate, const char* reason, const char* hint) const {
    ereport(ERROR, errcode(sqlstate),
            task_ == Request::kFetch
                ? errmsg("could not get IDs for %s: %s", describe(tag_), reason)
                : errmsg("could not initialize the key of %s: %s", describe(tag_), reason),
            hint != nullptr ? errhint("%s", hint) : 0);
}

}  // namespace idgen
