// A value in shared memory that one process writes and any may read, with no lock: a writer that is
// frozen or killed halfway holds up no reader.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/pure.h"

namespace idgen::registry {

// Every access is sequentially consistent, which lets callers order it against other atomics.
template <typename T>
class Published {
    static_assert(std::is_trivially_copyable_v<T>);

  public:
    Published() { store(T{}); }

    // Writes the copy that is not current, and then makes it current.
    void store(const T& value) {
        Words words{};
        std::memcpy(words.data(), &value, sizeof(T));
        const std::uint64_t next = version_.load() + 1;
        for (std::size_t i = 0; i < kWords; ++i) {
            copies_[next % 2][i].store(words[i]);
        }
        version_.store(next);
    }

    [[nodiscard]] T load() const {
        Words words;
        std::uint64_t version = 0;
        do {
            version = version_.load();
            for (std::size_t i = 0; i < kWords; ++i) {
                words[i] = copies_[version % 2][i].load();
            }
        } while (version != version_.load());
        T value;
        std::memcpy(static_cast<void*>(&value), words.data(), sizeof(T));
        return value;
    }

  private:
    static constexpr std::size_t kWords = (sizeof(T) + 7) / 8;
    using Words = std::array<std::uint64_t, kWords>;

    std::atomic<std::uint64_t> version_{0};
    std::array<std::array<std::atomic<std::uint64_t>, kWords>, 2> copies_{};
};

}  // namespace idgen::registry
