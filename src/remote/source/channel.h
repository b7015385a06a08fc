// The worker's connection to one source, whatever its protocol. No call waits for the source.
#pragma once

#include "remote/name_lookup.h"
#include "remote/source/mailbox.h"
#include "server/text.h"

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

Outcome failure(Outcome::Status status, int sqlstate, const char* text,
                Fault::Hint hint = Fault::kNone);

Outcome exhausted(const SourceOrder& order);

// Allocated with palloc, so it has no destructor: call close(). What it allocates in the current
// memory context, it needs only during that call.
class Channel {
  public:
    // Connects if it has to. `tag` must last until the outcome is no longer kPending.
    Outcome begin(const char* tag, const Request& request);
    Outcome resume();

    [[nodiscard]] pgsocket socket() const;  // PGINVALID_SOCKET if it is closed
    [[nodiscard]] int events() const;
    void close();

  protected:
    // `host` is what to look up before connecting, if it is a name.
    Channel(Endpoint endpoint, const char* host) : endpoint_(endpoint), host_(host) {}
    ~Channel() = default;

    // Connects, and then sends the request. `addresses` is empty if the host needed no look-up.
    virtual Outcome connect(const HostAddresses& addresses) = 0;
    virtual Outcome send_request() = 0;
    virtual Outcome continue_request() = 0;
    [[nodiscard]] virtual pgsocket connection_socket() const = 0;
    [[nodiscard]] virtual int connection_events() const = 0;
    virtual void disconnect() = 0;

    Endpoint endpoint_;
    const char* host_;
    const char* tag_ = nullptr;
    Request request_{};

  private:
    NameLookup lookup_;
};

}  // namespace idgen
