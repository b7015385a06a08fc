#include "source/channel.h"

namespace idgen {

Outcome failure(Outcome::Status status, int sqlstate, const char* text, Fault::Remedy remedy) {
    Outcome outcome{status, {}, {sqlstate, remedy}};
    const std::size_t length = strnlen(text, outcome.fault.text.size() - 1);
    std::transform(text, text + length, outcome.fault.text.begin(),
                   [](char c) { return c >= ' ' && c <= '~' ? c : '?'; });
    return outcome;
}

Outcome exhausted(const SourceOrder& order) {
    return failure(Outcome::kDeclined, ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
                   psprintf("reached maximum value (%s)", decimal(order.max_value)));
}

}  // namespace idgen
