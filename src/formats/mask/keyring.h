// The keys that one call site has used, ready for its next row.
//
// A call site usually lives as long as its query, but PL/pgSQL keeps one for a whole transaction.
// So a key is looked up, authorized and read again whenever anything may have changed since; its
// cipher is set up again only if the secret has.
#pragma once

#include "core/mask/ff1.h"
#include "formats/mask/key_table.h"

namespace idgen {

class OpenKey;

class Keyring {
  public:
    // Everything is allocated in `context`, and wiped and freed with it, also after an error.
    explicit Keyring(MemoryContext context) : context_(context) {}

    // Raises an error if the key is missing or unusable, or the current user may not use it.
    OpenKey& open(std::string_view name);

  private:
    OpenKey* find(std::string_view name);
    void remember(OpenKey* key);

    MemoryContext context_;
    OpenKey* last_ = nullptr;
    HTAB* by_name_ = nullptr;  // made when a second key turns up
};

// The key's permutation of the strings of `length` digits, or nullptr if FF1 has no such domain.
// It is good until the next call for this key.
const mask::Ff1* permutation(OpenKey& key, std::uint32_t radix, std::int64_t length);

mask::Halves encrypt(const mask::Ff1& permutation, mask::Halves value);
mask::Halves decrypt(const mask::Ff1& permutation, mask::Halves value);

}  // namespace idgen
