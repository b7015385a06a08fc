#include "remote/providers/etcd/client.h"

#include "core/registry/address.h"
#include "core/registry/timing.h"
#include "server/clock.h"
#include "server/text.h"

namespace idgen::etcd {
namespace {

constexpr Micros kLookupTimeout = 4 * kSecond;

// Errors that every member would give. Like etcd's own client, we know them by their text.
struct Refusal {
    std::string_view message;
    int sqlstate;
};

constexpr std::array<Refusal, 5> kRefusals{{
    {"authentication failed", ERRCODE_INVALID_PASSWORD},
    {"password was given for no password user", ERRCODE_INVALID_PASSWORD},
    {"user name is empty", ERRCODE_INVALID_PASSWORD},
    {"permission denied", ERRCODE_INSUFFICIENT_PRIVILEGE},
    {"database space exceeded", ERRCODE_DISK_FULL},
}};

const HttpClient& http() {
    return load_module<HttpClient>(curl_module);
}

bool mentions(std::string_view text, std::string_view phrase) {
    return text.find(phrase) != std::string_view::npos;
}

// The gateway's form of an error differs between versions, and for a method that streams.
std::string_view error_in(Json body) {
    return (body["error"].is_object() ? body["error"] : body)["message"].text();
}

// The page is not passed on, since it may come from any server that a role has aimed us at.
const char* describe_other_answer(const HttpProgress& answer) {
    if (mentions(answer.text, "CommonName of client")) {
        return "with authentication on, etcd's gateway refuses a certificate that has a common "
               "name";
    }
    return answer.status == 404
               ? "no v3 JSON gateway is there; see etcd's setting enable-grpc-gateway"
               : psprintf("unexpected reply, with HTTP status %d", answer.status);
}

}  // namespace

Reply Client::call(const char* method, const char* request) {
    Assert(!is_busy());
    method_ = method;
    request_ = MemoryContextStrdup(TopMemoryContext, request);
    has_new_token_ = false;
    failed_members_ = 0;
    may_pass_ = false;
    failures_ = {};
    return run(Step::kSend);
}

Reply Client::resume() {
    Assert(is_busy());
    return run(lookup_.is_running() ? finish_lookup() : Step::kPoll);
}

Reply Client::run(Step step) {
    while (step == Step::kSend || step == Step::kPoll) {
        step = step == Step::kSend ? send() : poll();
    }
    if (step == Step::kWait) {
        return {};
    }
    pfree(std::exchange(request_, nullptr));
    if (socket_ == PGINVALID_SOCKET) {
        disconnect();
    }
    return reply_;
}

pgsocket Client::socket() const {
    return lookup_.is_running() ? lookup_.socket() : events_ != 0 ? socket_ : PGINVALID_SOCKET;
}

int Client::events() const {
    return lookup_.is_running() ? WL_SOCKET_READABLE : events_;
}

void Client::close() {
    if (is_busy()) {
        pfree(std::exchange(request_, nullptr));
        is_logged_in_ = false;
        move_on();
    }
    disconnect();
    addresses_ = {};
}

Client::Step Client::send() {
    if (cluster_.needs_password && (cluster_.user == nullptr || cluster_.password[0] == '\0')) {
        return accept_token("");
    }
    const std::string_view member = cluster_.members[member_];
    if (connection_ == nullptr) {
        // libcurl could look the name up, but would then block when we give up on it.
        if (addresses_.count == 0 && NameLookup::is_needed(host())) {
            return start_lookup();
        }
        if (!connect()) {
            return leave_member("out of memory or files");
        }
    }

    const bool has_token = is_logged_in_ && token_[0] != '\0';
    const std::array<const char*, 5> headers = {
        "Content-Type: application/json",
        "Expect:",
        // A member that is cut off then says so at once.
        "Grpc-Metadata-hasleader: true",
        has_token ? psprintf("Authorization: %s", token_.data()) : nullptr,
        nullptr,
    };
    const char* url = psprintf("%s://%s/v3/%s", cluster_.is_tls ? "https" : "http",
                               c_string(member), needs_login() ? "auth/authenticate" : method_);
    const char* body = needs_login()
                           ? psprintf(R"({"name": %s, "password": %s})", json_text(cluster_.user),
                                      json_text(cluster_.password))
                           : request_;
    give_up_at_ = monotonic_clock() + member_timeout_;
    return http().post(connection_, url, headers.data(), body) ? Step::kPoll
                                                               : leave_member("out of memory");
}

Client::Step Client::start_lookup() {
    resume_at_ = monotonic_clock() + kLookupTimeout;
    return lookup_.start(host()) ? Step::kWait : leave_member("could not start a name look-up");
}

Client::Step Client::finish_lookup() {
    // We are also resumed when time is up, and finish() would then block.
    const int happened = WaitLatchOrSocket(
        nullptr, WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, lookup_.socket(), 0, 0);
    if ((happened & WL_SOCKET_READABLE) == 0) {
        return monotonic_clock() < resume_at_ ? Step::kWait
                                              : leave_member("the name look-up took too long");
    }
    addresses_ = lookup_.finish();
    return addresses_.error == 0 ? Step::kSend : leave_member(describe_failure(host(), addresses_));
}

const char* Client::host() const {
    return c_string(registry::split_host_and_port(cluster_.members[member_]).host);
}

Client::Step Client::poll() {
    const HttpProgress progress = http().poll(connection_);
    socket_ = progress.socket;
    events_ = progress.events;
    if (progress.state == HttpProgress::kAnswered) {
        events_ = WL_SOCKET_READABLE;
        return read_answer(progress);
    }
    if (progress.state != HttpProgress::kPending) {
        return leave_member(c_string(progress.text),
                            progress.state == HttpProgress::kBadCertificate);
    }
    const Micros now = monotonic_clock();
    resume_at_ = progress.wait_ms < 0
                     ? give_up_at_
                     : std::min(give_up_at_, now + progress.wait_ms * kMillisecond);
    if (now < give_up_at_) {
        return Step::kWait;
    }
    is_logged_in_ = false;
    return leave_member("no answer in time");
}

Client::Step Client::read_answer(const HttpProgress& answer) {
    Json body = Json::parse(answer.text);
    if (const std::string_view message = error_in(body); !message.empty()) {
        return read_error(message);
    }
    if (body["result"].is_object()) {
        body = body["result"];  // of a method that streams
    }
    if (answer.status != 200 || !body["header"].is_object()) {
        return leave_member(describe_other_answer(answer), answer.status < 500);
    }
    if (needs_login()) {
        return accept_token(body["token"].text());
    }
    reply_ = {Reply::kAnswered, body};
    if (answer.date >= 0 && answer.date < registry::kLatestTime / kSecond) {
        reply_.date = answer.date * kSecond;
    }
    return Step::kEnd;
}

Client::Step Client::read_error(std::string_view message) {
    if (needs_login() && mentions(message, "authentication is not enabled")) {
        return accept_token("");
    }
    // The token has expired, rights have changed since it was made, or authentication was off then.
    if (is_logged_in_ &&
        (mentions(message, "invalid auth token") || mentions(message, "user name is empty") ||
         mentions(message, "revision of auth store is old") ||
         mentions(message, "revision in header is old"))) {
        is_logged_in_ = false;
        return has_new_token_ ? leave_member(c_string(message)) : Step::kSend;
    }
    for (const Refusal& refusal : kRefusals) {
        if (mentions(message, refusal.message)) {
            return refuse(refusal.sqlstate, c_string(message));
        }
    }
    return leave_member(c_string(message));
}

Client::Step Client::accept_token(std::string_view token) {
    if (token.empty() && cluster_.needs_password) {
        return refuse(ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED,
                      "a password is required with this server's certificate");
    }
    copy_as_ascii(token, token_);
    is_logged_in_ = true;
    has_new_token_ = true;
    return Step::kSend;
}

Client::Step Client::refuse(int sqlstate, const char* error) {
    reply_ = {.status = Reply::kFailed, .sqlstate = sqlstate, .error = error};
    return Step::kEnd;
}

Client::Step Client::leave_member(const char* reason, bool is_lasting) {
    const std::size_t used = strlen(failures_.data());
    copy_as_ascii(
        psprintf("%s%s: %s", used > 0 ? "; " : "", c_string(cluster_.members[member_]), reason),
        std::span(failures_).subspan(used));
    may_pass_ |= !is_lasting;
    disconnect();
    if (!move_on() || ++failed_members_ < cluster_.member_count) {
        return Step::kSend;
    }
    return refuse(may_pass_ ? 0 : ERRCODE_SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION,
                  pstrdup(failures_.data()));
}

// To the next address of this member's name, or else to the next member. True in that case.
bool Client::move_on() {
    if (++address_ < addresses_.count) {
        return false;
    }
    member_ = (member_ + 1) % cluster_.member_count;
    address_ = 0;
    addresses_ = {};
    return true;
}

bool Client::connect() {
    const char* address = nullptr;
    if (addresses_.count > 0) {
        address_ %= addresses_.count;
        address = addresses_.numeric[address_].data();
        address = strchr(address, ':') != nullptr ? psprintf("[%s]", address) : address;
    }
    if (AcquireExternalFD()) {
        connection_ = http().open(address, cluster_.files);
        if (connection_ == nullptr) {
            ReleaseExternalFD();
        }
    }
    return connection_ != nullptr;
}

void Client::disconnect() {
    lookup_.cancel();
    if (connection_ != nullptr) {
        http().close(std::exchange(connection_, nullptr));
        ReleaseExternalFD();
    }
    socket_ = PGINVALID_SOCKET;
    events_ = 0;
}

}  // namespace idgen::etcd
