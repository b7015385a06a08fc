#include "remote/source/channel.h"

#include "server/clock.h"

namespace idgen {
namespace {

SourceWarning make_warning(const char* problem, const char* hint) {
    SourceWarning warning;
    copy_as_ascii(problem, warning.problem);
    copy_as_ascii(hint, warning.hint);
    return warning;
}

}  // namespace

Outcome failure(Outcome::Status status, int sqlstate, const char* text, Fault::Hint hint) {
    Outcome outcome{status, {}, {sqlstate, hint}};
    copy_as_ascii(text, outcome.fault.text);
    return outcome;
}

Outcome exhausted(const SourceOrder& order) {
    return failure(Outcome::kDeclined, ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
                   psprintf("reached maximum value (%s)", decimal(order.max_value)));
}

Outcome Channel::begin(const char* tag, const Request& request, const SourceMemory& memory) {
    tag_ = tag;
    request_ = request;
    report_.memory = memory;
    report_.loss = {};
    began_at_ = monotonic_clock();
    if (connection_socket() != PGINVALID_SOCKET) {
        return send_request();
    }
    if (!NameLookup::is_needed(host_)) {
        return connect({});
    }
    return lookup_.start(host_) ? Outcome{Outcome::kPending}
                                : failure(Outcome::kBroken, 0, "could not start a name look-up");
}

Outcome Channel::resume() {
    if (!lookup_.is_running()) {
        return continue_request();
    }
    const HostAddresses addresses = lookup_.finish();
    lookup_took_ = monotonic_clock() - began_at_;
    return !list_targets(host_, addresses, 0).empty()
               ? connect(addresses)
               : failure(Outcome::kBroken, 0, describe_failure(host_, addresses));
}

void Channel::report_risk(const char* problem, const char* hint) {
    report_.risk = make_warning(problem, hint);
}

void Channel::report_loss(const char* problem, const char* hint) {
    report_.loss = make_warning(problem, hint);
    ereport(WARNING,
            errmsg("source \"%s\" of pg_idgen %s", endpoint_.name(), report_.loss.problem.data()));
}

void Channel::check_position(Id position) {
    Id& last_given = memory().last_given;
    if (last_given != kNoId && position < last_given) {
        report_loss(psprintf("went back to %s after it had given out %s, so other servers may have "
                             "repeated IDs",
                             decimal(position), decimal(last_given)),
                    "Move the source past the IDs of all servers, look for duplicates, and then "
                    "call idgen.acknowledge('source').");
        last_given = kNoId;
    }
}

pgsocket Channel::socket() const {
    return lookup_.is_running() ? lookup_.socket() : connection_socket();
}

int Channel::events() const {
    return lookup_.is_running() ? WL_SOCKET_READABLE : connection_events();
}

void Channel::close() {
    lookup_.cancel();
    disconnect();
}

void Channel::abandon() {
    close();
    ++first_address_;
}

Micros Channel::attempt_timeout() const {
    const Micros whole = endpoint_.attempt_timeout();
    return !lookup_.is_running() && has_other_addresses() ? (whole + lookup_took_) / 2 : whole;
}

}  // namespace idgen
