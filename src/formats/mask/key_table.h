// How a masking key is stored: one table, with one row that holds the secret.
//
// SELECT on the table is the right to use the key. Row security refuses the row to all but its
// owner. The table's comment is the key's description, and the argument of its trigger is the key's
// name, so a dump without data keeps both.
#pragma once

#include "catalog/object.h"
#include "core/mask/aes.h"

namespace idgen {

struct Secret {
    std::array<std::uint8_t, mask::kMaxSecretBytes> storage{};
    std::size_t size = 0;

    [[nodiscard]] std::span<const std::uint8_t> bytes() const { return {storage.data(), size}; }
    [[nodiscard]] bool equals(const Secret& other) const;
    // The bytes must be of a size that AES takes.
    void assign(std::string_view bytes);
    void wipe() { explicit_bzero(this, sizeof(*this)); }
};

// The commands that make an empty table for the key.
const char* key_table_definition(ObjectName key);

// Those of them that make its triggers and its policy, or bring them up to date.
const char* key_table_guards(ObjectName key);

// While a table has this trigger and a secret, DROP TABLE is refused. idgen.key_drop() drops the
// trigger first, and so does a restore with --clean.
inline constexpr const char* kKeyTrigger = "replace_secret";

inline bool has_key_trigger(Oid table) {
    return OidIsValid(get_trigger_oid(table, kKeyTrigger, true));
}

// The name of the key whose table this is, or nullptr.
const char* name_of_key(Relation table);

enum class KeyState { kUsable, kEmpty, kDamaged };

// Reads the table as it is now, whatever the transaction's snapshot, and checks no privilege.
// `secret` is filled only if the key is usable.
KeyState read_secret(Relation table, Secret& secret);

// The same for a table that the caller has locked; anything but a usable key is an error.
void require_secret(ObjectName key, Oid table, Secret& secret);

// Gives the secret, a bytea, to an empty table that the caller has locked against other writers.
void store_secret(ObjectName key, Oid table, Datum secret);

KeyState state_of(Relation table);

// For an action whose statement, or whose line of COPY, may hold a secret. Whatever it reports goes
// to the server's log without either.
template <typename Action>
void hide_statement(Action action) {
    const auto hide = [](void*) {
        errhidestmt(true);
        errhidecontext(true);
    };
    ErrorContextCallback callback{error_context_stack, hide, nullptr};
    error_context_stack = &callback;
    action();
    error_context_stack = callback.previous;
}

}  // namespace idgen
