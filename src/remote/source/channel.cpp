#include "remote/source/channel.h"

namespace idgen {

Outcome failure(Outcome::Status status, int sqlstate, const char* text, Fault::Hint hint) {
    Outcome outcome{status, {}, {sqlstate, hint}};
    copy_as_ascii(text, outcome.fault.text);
    return outcome;
}

Outcome exhausted(const SourceOrder& order) {
    return failure(Outcome::kDeclined, ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
                   psprintf("reached maximum value (%s)", decimal(order.max_value)));
}

Outcome Channel::begin(const char* tag, const Request& request) {
    tag_ = tag;
    request_ = request;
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
    return addresses.error == 0 ? connect(addresses)
                                : failure(Outcome::kBroken, 0, describe_failure(host_, addresses));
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

}  // namespace idgen
