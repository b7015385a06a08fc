// The key holds the last number given out. We read it, and then replace it in a transaction that
// succeeds only if it still has that value. So the numbers between the two values are ours alone.
// If the reply is lost, or the transaction is sent twice, they are a gap.
#include "remote/providers/etcd/channel.h"

#include "core/ascii.h"
#include "remote/providers/etcd/client.h"
#include "remote/source/options.h"

namespace idgen::etcd {
namespace {

Cluster cluster_of(Endpoint endpoint) {
    Cluster cluster;
    // The validator has seen the list, unless there is none.
    if (parse_endpoints(endpoint.option("endpoints", ""), cluster) != nullptr) {
        cluster.member_count = 0;
    }
    cluster.files = {endpoint.option("sslrootcert", nullptr), endpoint.option("sslcert", nullptr),
                     endpoint.option("sslkey", nullptr)};
    cluster.is_tls |= cluster.files.has_any();
    cluster.user = endpoint.option("user", nullptr);
    cluster.password = endpoint.option("password", "");
    // Only a certificate is this server's identity. Without one, the rules are those of Redis.
    cluster.needs_password = endpoint.needs_password() && cluster.files.certificate != nullptr;
    return cluster;
}

class EtcdChannel final : public Channel {
  public:
    // The client looks up the members' names. It leaves time for a second member.
    explicit EtcdChannel(Endpoint endpoint)
        : Channel(endpoint, ""),
          cluster_(cluster_of(endpoint)),
          client_(cluster_, std::min(kMemberTimeout, endpoint.attempt_timeout() /
                                                         (cluster_.member_count > 1 ? 2 : 1))) {}

    [[nodiscard]] Micros resume_at() const override { return client_.resume_at(); }

  private:
    Outcome connect(const HostAddresses& /*addresses*/) override {
        if (cluster_.member_count == 0) {
            return failure(Outcome::kBroken, ERRCODE_FDW_OPTION_NAME_NOT_FOUND,
                           "option \"endpoints\" is required");
        }
        return send_request();
    }

    Outcome send_request() override {
        granted_.reset();
        return handle(client_.call("kv/range", psprintf(R"({"key": %s})", json_bytes(key()))));
    }

    Outcome continue_request() override { return handle(client_.resume()); }
    [[nodiscard]] pgsocket connection_socket() const override { return client_.socket(); }
    [[nodiscard]] int connection_events() const override { return client_.events(); }
    void disconnect() override { client_.close(); }

    [[nodiscard]] const char* key() const {
        return psprintf("%s%s", endpoint_.option(kKeyPrefixOption, "idgen:"), tag_);
    }

    Outcome handle(Reply reply) {
        while (reply.status == Reply::kAnswered) {
            check_history(reply.body["header"]);
            if (granted_ && reply.body["succeeded"].is_true()) {
                return {Outcome::kGranted, *granted_};
            }
            // A transaction that lost a race has read the key again.
            const Json range =
                granted_ ? reply.body["responses"].at(0)["response_range"] : reply.body;
            if (const std::optional<Outcome> outcome = move_key(range["kvs"].at(0), reply)) {
                return *outcome;
            }
        }
        if (reply.status == Reply::kPending) {
            return {Outcome::kPending};
        }
        const bool is_for_key = reply.sqlstate == ERRCODE_INSUFFICIENT_PRIVILEGE;
        const bool lacks_password =
            reply.sqlstate == ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED;
        return failure(is_for_key ? Outcome::kDeclined : Outcome::kBroken, reply.sqlstate,
                       reply.error, lacks_password ? Fault::kGivePassword : Fault::kNone);
    }

    // This notices a restore even if other servers have since moved the key past our ranges, as
    // long as the cluster has a new ID or has not yet made up its lost revisions.
    void check_history(Json header) {
        const std::uint64_t cluster = hash_text(header["cluster_id"].text()) | 1U;
        const auto revision = static_cast<std::uint64_t>(header["revision"].integer());
        const auto [last_cluster, last_revision] =
            std::exchange(memory().identity, {cluster, revision});
        if (last_cluster != 0 && (cluster != last_cluster || revision < last_revision)) {
            report_loss("has been restored or replaced, and may have lost writes",
                        "Unless it lost nothing, call idgen.source_init() past the IDs of all "
                        "servers, and look for duplicates. Then call idgen.acknowledge('source').");
        }
    }

    // Either ends the request, or sends a transaction and sets `reply`.
    std::optional<Outcome> move_key(Json pair, Reply& reply) {
        const std::string_view value = pair["value"].bytes();
        const std::optional<Id> old = parse_integer(value);
        if (pair.is_object() && (!old || value != decimal(*old))) {
            return refuse_key("does not hold a bigint", Fault::kNone);
        }
        const KeyMove move = plan_key_move(request_.order);
        if (request_.task == Request::kInitialize) {
            if (old && *old >= move.lowest) {
                return Outcome{Outcome::kGranted};
            }
            reply = swap(old, move.lowest, {});
            return std::nullopt;
        }

        check_position(old.value_or(0));
        if (!old) {
            return refuse_key("does not exist", Fault::kInitializeKey);
        }
        const Id next = move.applied_to(*old);
        const Answer answer = read_key_move(request_.order, *old, next);
        if (answer.status == Answer::kBehind) {
            return refuse_key(psprintf("is at %s, but this server has come to %s", decimal(*old),
                                       decimal(request_.order.above)),
                              Fault::kInitializeKey);
        }
        if (answer.status != Answer::kGranted) {
            return exhausted(request_.order);
        }
        reply = swap(old, next, answer.grant);
        return std::nullopt;
    }

    // This compares the value, since a revision can come again after a restore.
    Reply swap(std::optional<Id> old, Id next, Grant grant) {
        const char* name = json_bytes(key());
        const char* condition =
            old ? psprintf(R"("target": "VALUE", "value": %s)", json_bytes(decimal(*old)))
                : R"("target": "CREATE", "create_revision": "0")";
        granted_ = grant;
        return client_.call("kv/txn",
                            psprintf(R"({"compare": [{"key": %s, "result": "EQUAL", %s}],
                                         "success": [{"request_put": {"key": %s, "value": %s}}],
                                         "failure": [{"request_range": {"key": %s}}]})",
                                     name, condition, name, json_bytes(decimal(next)), name));
    }

    [[nodiscard]] Outcome refuse_key(const char* complaint, Fault::Hint hint) const {
        return failure(Outcome::kDeclined, ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                       psprintf("key \"%.200s\" %s", key(), complaint), hint);
    }

    Cluster cluster_;
    Client client_;
    std::optional<Grant> granted_;  // if the transaction that was sent succeeds
};

}  // namespace

Channel* new_channel(Endpoint endpoint) {
    return new (palloc(sizeof(EtcdChannel))) EtcdChannel(endpoint);
}

}  // namespace idgen::etcd
