// The worker's connection to one source, whatever its protocol. No call waits for the source.
#pragma once

#include "remote/name_lookup.h"
#include "remote/source/mailbox.h"
#include "remote/source/notes.h"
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
    Outcome begin(const char* tag, const Request& request, const SourceMemory& memory);
    Outcome resume();

    // Once the outcome is no longer kPending.
    [[nodiscard]] const SourceReport& report() const { return report_; }

    [[nodiscard]] pgsocket socket() const;  // PGINVALID_SOCKET if it is closed
    [[nodiscard]] int events() const;
    // When to call resume() even if the socket is not ready, on the monotonic clock.
    [[nodiscard]] virtual Micros resume_at() const { return INT64_MAX; }
    void close();
    // Closes it after a failure. The next connection begins with another address.
    void abandon();

    // How long the attempt that is under way may take.
    [[nodiscard]] Micros attempt_timeout() const;

  protected:
    // `host` is a host or a list of them. Its names are looked up before each connection.
    Channel(Endpoint endpoint, const char* host) : endpoint_(endpoint), host_(host) {}
    ~Channel() = default;

    // Connects, and then sends the request. `addresses` is empty if the host needed no look-up.
    virtual Outcome connect(const HostAddresses& addresses) = 0;
    virtual Outcome send_request() = 0;
    virtual Outcome continue_request() = 0;
    [[nodiscard]] virtual pgsocket connection_socket() const = 0;
    [[nodiscard]] virtual int connection_events() const = 0;
    virtual void disconnect() = 0;

    // Which of its addresses a connection should try first, modulo their number.
    [[nodiscard]] unsigned first_address() const { return first_address_; }
    // True while it connects to one of several addresses. That gets only half of the time that is
    // left, so that the caller is still waiting when the next address is tried.
    [[nodiscard]] virtual bool has_other_addresses() const { return false; }

    // For idgen.health. A problem goes on from "its source", as in "can forget a write".
    //
    // A risk is a reason why the source could repeat IDs. It stays until the next of these calls.
    void report_risk(const char* problem, const char* hint);
    void report_no_risk() { report_.risk = SourceWarning{}; }
    // A loss is a reason why it may have repeated the tag's IDs. It stays until it is acknowledged.
    void report_loss(const char* problem, const char* hint);
    // Takes the last number that the source has given out by its own account, and reports a loss if
    // it has given this tag a higher one.
    void check_position(Id position);
    SourceMemory& memory() { return report_.memory; }

    Endpoint endpoint_;
    const char* host_;
    const char* tag_ = nullptr;
    Request request_{};

  private:
    NameLookup lookup_;
    SourceReport report_;
    unsigned first_address_ = 0;
    Micros began_at_ = 0;
    Micros lookup_took_ = 0;
};

}  // namespace idgen
