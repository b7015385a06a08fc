// The worker's connection to one source, whatever its protocol. No call waits for the source.
#pragma once

#include "source/mailbox.h"

namespace idgen {

struct Outcome {
    enum Status {
        kPending,   // wait until socket() is ready for events(), and call resume()
        kGranted,   // the request was met
        kDeclined,  // this request failed, and the source may serve others
        kBroken,    // the source can serve none now
    };

    Status status;
    Grant grant{};
    Fault fault{};
};

// Its text is cut to ASCII, since it will be shown in databases of any encoding.
Outcome failure(Outcome::Status status, int sqlstate, const char* text,
                Fault::Remedy remedy = Fault::kNone);

Outcome exhausted(const SourceOrder& order);

// Allocated with palloc, so it has no destructor: call close(). What it allocates in the current
// memory context, it needs only during that call.
class Channel {
  public:
    // Connects if it has to. `tag` must last until the outcome is no longer kPending.
    virtual Outcome begin(const char* tag, const Request& request) = 0;
    virtual Outcome resume() = 0;

    [[nodiscard]] virtual pgsocket socket() const = 0;  // PGINVALID_SOCKET if it is closed
    [[nodiscard]] virtual int events() const = 0;
    virtual void close() = 0;

  protected:
    ~Channel() = default;
};

// The endpoint's bytes must outlast the channel.
Channel* new_redis_channel(Endpoint endpoint);
Channel* new_hub_channel(Endpoint endpoint);

// Raises an error if it is not installed.
void require_redis_module();

inline const char* decimal(std::int64_t number) {
    return psprintf("%lld", static_cast<long long>(number));
}

}  // namespace idgen
