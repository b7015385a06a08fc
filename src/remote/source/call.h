// A backend's side of one request to a tag's sources.
#pragma once

#include "remote/source/mailbox.h"
#include "remote/source/servers.h"

namespace idgen {

class SourceCall {
  public:
    // Reads the catalogs. The sources' timeout counts from here.
    SourceCall(MailboxKey key, ObjectName tag, std::string_view source);

    [[nodiscard]] const SourceProvider& provider() const { return *sources_.provider; }

    // Posts or renews the request, and starts the worker if there is none. It never waits.
    void post(const Request& request);

    // After post(): raises the error if there will be no answer, and otherwise sleeps until there
    // may be one. The caller holds no reservation lock, and calls done() after the last wait.
    void wait();
    static void done();

  private:
    [[noreturn]] void report(int sqlstate, const char* reason, const char* hint) const;

    MailboxKey key_;
    ObjectName tag_;
    std::string_view source_;
    ResolvedSources sources_;
    Micros deadline_;
    Request::Task task_ = Request::kFetch;
    Ticket first_ticket_ = 0;
    Receipt receipt_{};
    std::optional<Micros> without_slot_since_;
};

}  // namespace idgen
