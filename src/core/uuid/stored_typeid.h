// A TypeID as the type typeid stores it: the prefix, and then the sixteen bytes of the UUID.
#pragma once

#include "core/uuid/typeid.h"

namespace idgen {

class StoredTypeId {
  public:
    explicit StoredTypeId(std::string_view bytes) : bytes_(bytes) {
        IDGEN_ASSERT(bytes.size() >= size_for(""));
    }

    static constexpr std::size_t size_for(std::string_view prefix) {
        return prefix.size() + Id128::kBytes;
    }

    // `bytes` has room for size_for(prefix).
    static void write(std::string_view prefix, Id128 uuid, char* bytes) {
        auto* rest = reinterpret_cast<unsigned char*>(std::ranges::copy(prefix, bytes).out);
        store_id(uuid, std::span<unsigned char, Id128::kBytes>(rest, Id128::kBytes));
    }

    [[nodiscard]] std::string_view prefix() const {
        return {bytes_.data(), bytes_.size() - Id128::kBytes};
    }

    [[nodiscard]] Id128 uuid() const {
        const auto* rest = reinterpret_cast<const unsigned char*>(bytes_.data()) + prefix().size();
        return load_id(std::span<const unsigned char, Id128::kBytes>(rest, Id128::kBytes));
    }

    // By prefix and then by UUID, which is also the order of the text. Where one prefix ends and a
    // longer one goes on, the first text has "_" and a digit. In ASCII, the digits are below "_",
    // and that is below the letters.
    [[nodiscard]] int compare(StoredTypeId other) const {
        return bytes_.size() == other.bytes_.size() ? bytes_.compare(other.bytes_)
                                                    : prefix().compare(other.prefix());
    }

  private:
    std::string_view bytes_;
};

}  // namespace idgen
