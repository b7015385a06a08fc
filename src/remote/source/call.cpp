#include "remote/source/call.h"

#include "remote/source/channel.h"
#include "remote/worker.h"
#include "server/clock.h"
#include "server/datum.h"
#include "server/roles.h"

namespace idgen {
namespace {

constexpr WorkerKind kSourceWorker{"pg_idgen sources", "idgen_source_worker"};

const char* hint_for(Fault::Remedy remedy, ObjectName tag) {
    switch (remedy) {
        case Fault::kInitializeKey:
            return psprintf(
                "Call idgen.source_init(%s, past), with past at or above every ID that any server "
                "has reserved.",
                quote_literal_cstr(printable(tag.name)));
        case Fault::kGivePassword:
            return "Put a password in the user mapping of the tag's owner, and make the hub ask "
                   "for it. Or a superuser can set password_required 'false' there.";
        case Fault::kNone:
            break;
    }
    return nullptr;
}

}  // namespace

SourceCall::SourceCall(Address address, ObjectName tag, std::string_view source)
    : address_(address),
      tag_(tag),
      source_(source),
      sources_(resolve_sources(tag, SourceNames(source), owner_of(address.tag.counter))),
      deadline_(monotonic_clock() + sources_.timeout) {}

void SourceCall::ask(const Request& request) {
    // Here and not first in the worker, where the error would reach only the log.
    if (sources_.kind == SourceKind::kRedis) {
        require_redis_module();
    }
    task_ = request.task;
    receipt_ = post_request(address_, request, sources_.route, first_ticket_);
    if (first_ticket_ == 0) {
        first_ticket_ = receipt_.ticket;
    }

    WorkerSeat& seat = source_worker_seat();
    if ((!receipt_.is_new && seat.is_taken()) || receipt_.is_refused ||
        seat.summon(kSourceWorker)) {
        without_slot_since_.reset();
    } else if (!without_slot_since_) {
        without_slot_since_ = monotonic_clock();
        note_fault(address_, "no background worker slot is free");
    }
}

void SourceCall::wait() {
    // A worker that has gone is noticed after this long.
    constexpr Micros kLongestSleep = 20 * kMillisecond;
    // A slot is freed a moment after its worker exits, and parallel queries hold some briefly.
    constexpr Micros kPatienceForSlot = kSecond;

    const Fault& fault = receipt_.fault;
    if (receipt_.is_refused) {
        report(fault.sqlstate, fault.message(), hint_for(fault.remedy, tag_));
    }
    const Micros now = monotonic_clock();
    if (without_slot_since_ &&
        now >= std::min(*without_slot_since_ + kPatienceForSlot, deadline_)) {
        report_no_worker_slot(kSourceWorker);
    }
    if (now >= deadline_) {
        const bool has_reason = fault.exists() && fault.sqlstate == 0;
        const char* reason = has_reason
                                 ? fault.message()
                                 : psprintf("source \"%s\": no answer in time", printable(source_));
        if (!has_reason) {
            note_fault(address_, reason);
        }
        report(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION, reason,
               psprintf("Bring the source back, or raise its timeout of %lld ms.",
                        static_cast<long long>(sources_.timeout / kMillisecond)));
    }
    await_news(std::min(deadline_ - now, kLongestSleep));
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
