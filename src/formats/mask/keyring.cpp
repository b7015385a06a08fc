#include "formats/mask/keyring.h"

#include <openssl/err.h>

#include <memory>

#include "server/roles.h"
#include "server/text.h"

namespace idgen {
namespace {

// Counts the events after which a key may be gone, unlocked or forbidden: a change to a relation or
// a role, and the end of a transaction or the abort of a part of one.
std::uint64_t upheavals = 1;

void start_counting_upheavals() {
    static bool has_started = false;
    if (has_started) {
        return;
    }
    // These two can fail, and the next call must then try again.
    RegisterXactCallback([](XactEvent, void*) { ++upheavals; }, nullptr);
    RegisterSubXactCallback([](SubXactEvent event, SubTransactionId, SubTransactionId,
                               void*) { upheavals += event == SUBXACT_EVENT_ABORT_SUB ? 1 : 0; },
                            nullptr);
    has_started = true;
    CacheRegisterRelcacheCallback([](Datum, Oid) { ++upheavals; }, 0);
    watch_roles([](Datum, int, uint32) { ++upheavals; });
}

// While these stay the same, a key that was read and authorized still is. A change to the row
// sends no invalidation, so the command and the statement are among them.
struct Circumstances {
    std::uint64_t upheavals;
    TimestampTz statement;
    CommandId command;
    Oid user;

    bool operator==(const Circumstances&) const = default;
};

Circumstances circumstances() {
    return {upheavals, GetCurrentStatementStartTimestamp(), GetCurrentCommandId(false),
            GetUserId()};
}

[[noreturn]] void report_openssl_failure() {
    // The server's TLS code expects to find OpenSSL's queue of errors empty.
    const char* reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
            errmsg("could not run AES: %s", reason != nullptr ? reason : "unknown OpenSSL error"));
}

template <typename Result>
Result checked(const std::optional<Result>& result) {
    if (!result.has_value()) {
        report_openssl_failure();
    }
    return *result;
}

}  // namespace

class OpenKey {
  public:
    static OpenKey* make(std::string_view name, MemoryContext context) {
        // The server aligns for 8 bytes, and 128-bit integers need more.
        std::size_t room = sizeof(OpenKey) + alignof(OpenKey);
        void* memory = MemoryContextAlloc(context, room + name.size());
        char* copy = static_cast<char*>(memory) + room;
        std::copy(name.begin(), name.end(), copy);

        auto* key = new (std::align(alignof(OpenKey), sizeof(OpenKey), memory, room)) OpenKey;
        key->name_ = {copy, name.size()};
        key->cleanup_ = {[](void* self) { static_cast<OpenKey*>(self)->forget(); }, key, nullptr};
        MemoryContextRegisterResetCallback(context, &key->cleanup_);
        return key;
    }

    [[nodiscard]] std::string_view name() const { return name_; }
    [[nodiscard]] bool is_current() const { return checked_under_ == circumstances(); }

    // `table` is locked. After an error the key is not current, and the next call comes here again.
    void refresh(Oid table) {
        const ObjectName key{Kind::kKey, name_};
        const Circumstances now = circumstances();
        require_right_to_use(key, table);
        Secret stored;
        require_secret(key, table, stored);
        if (!stored.equals(secret_)) {
            forget();
            if (aes_.set_secret(stored.bytes())) {
                secret_ = stored;
            }
        }
        stored.wipe();
        if (secret_.size == 0) {
            report_openssl_failure();
        }
        checked_under_ = now;
    }

    const mask::Ff1* permutation(std::uint32_t radix, std::int64_t length) {
        if (!ff1_.has_value() || ff1_->domain().radix() != radix ||
            ff1_->domain().length() != length) {
            const std::optional<mask::Domain> domain = mask::Domain::of(radix, length);
            if (!domain.has_value()) {
                return nullptr;
            }
            return &ff1_.emplace(checked(mask::Ff1::prepare(aes_, *domain)));
        }
        return &*ff1_;
    }

  private:
    void forget() {
        checked_under_ = {};
        ff1_.reset();
        aes_.release();
        secret_.wipe();
    }

    std::optional<mask::Ff1> ff1_;  // for the domain that was asked for last
    Circumstances checked_under_{};
    std::string_view name_;
    Secret secret_;
    mask::Aes aes_;
    MemoryContextCallback cleanup_{};
};

static_assert(std::is_trivially_destructible_v<OpenKey>);

namespace {

struct NamedKey {
    std::string_view name;
    OpenKey* key;
};

void enter(HTAB* table, OpenKey* key) {
    const std::string_view name = key->name();
    static_cast<NamedKey*>(hash_search(table, &name, HASH_ENTER, nullptr))->key = key;
}

}  // namespace

OpenKey* Keyring::find(std::string_view name) {
    if (last_ != nullptr && last_->name() == name) {
        return last_;
    }
    const void* entry =
        by_name_ != nullptr ? hash_search(by_name_, &name, HASH_FIND, nullptr) : nullptr;
    return entry != nullptr ? static_cast<const NamedKey*>(entry)->key : nullptr;
}

void Keyring::remember(OpenKey* key) {
    if (last_ != nullptr) {
        if (by_name_ == nullptr) {
            by_name_ = new_table_by_name("pg_idgen masking keys", sizeof(NamedKey), context_);
            enter(by_name_, last_);
        }
        enter(by_name_, key);
    }
    last_ = key;
}

OpenKey& Keyring::open(std::string_view name) {
    OpenKey* key = find(name);
    if (key == nullptr || !key->is_current()) {
        start_counting_upheavals();
        // Taking a lock that is already held would not notice another session's REVOKE.
        AcceptInvalidationMessages();
        // The lock lasts until the transaction ends, so nobody else drops the key meanwhile.
        const Oid table = find_object({Kind::kKey, name}, AccessShareLock);
        if (!OidIsValid(table)) {
            report_missing({Kind::kKey, name});
        }
        if (key == nullptr) {
            key = OpenKey::make(name, context_);
            remember(key);
        }
        key->refresh(table);
    }
    last_ = key;
    return *key;
}

const mask::Ff1* permutation(OpenKey& key, std::uint32_t radix, std::int64_t length) {
    return key.permutation(radix, length);
}

mask::Halves encrypt(const mask::Ff1& permutation, mask::Halves value) {
    return checked(permutation.encrypt(value));
}

mask::Halves decrypt(const mask::Ff1& permutation, mask::Halves value) {
    return checked(permutation.decrypt(value));
}

}  // namespace idgen
