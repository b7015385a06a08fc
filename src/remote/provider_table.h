// The table of sources' providers, and the table of registries'.
//
// A provider adds its own row while the library loads, before _PG_init(), so that nothing outside
// its folder has to name it:
//
//     const ProviderTable<SourceProvider>::Row row(kProvider);
#pragma once

#include "server/pg.h"

namespace idgen {

template <typename Provider>
class ProviderTable {
  public:
    class Row {
      public:
        explicit Row(const Provider& provider) noexcept : provider_(provider) {
            *end_ = this;
            end_ = &next_;
        }

      private:
        friend ProviderTable;

        const Provider& provider_;
        mutable const Row* next_ = nullptr;
    };

    // The first provider that passes `test`, or nullptr.
    template <typename Test>
    static const Provider* find(Test test) {
        for (const Row* row = first_; row != nullptr; row = row->next_) {
            if (test(row->provider_)) {
                return &row->provider_;
            }
        }
        return nullptr;
    }

    // "a or b", for a message. It leaves out the providers for which `word_for` gives nullptr.
    static const char* list(const char* (*word_for)(const Provider&)) {
        const char* words = "";
        for (const Row* row = first_; row != nullptr; row = row->next_) {
            if (const char* word = word_for(row->provider_)) {
                words = words[0] == '\0' ? word : psprintf("%s or %s", words, word);
            }
        }
        return words;
    }

  private:
    static inline const Row* first_ = nullptr;
    static inline const Row** end_ = &first_;
};

}  // namespace idgen
