// How a masking key is stored: one table, with one row that holds the secret.
//
// SELECT on the table is the right to use the key. Row security, with no policy, hides the row from
// all but its owner. The table's comment is the key's description, and the argument of its trigger
// is the key's name, so a dump without data keeps both.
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

}  // namespace idgen
