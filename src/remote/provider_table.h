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

    // "a, b or c", for a message. It leaves out the providers for which `word_for` gives nullptr.
    static const char* list(const char* (*word_for)(const Provider&)) {
        const char* others = nullptr;
        const char* last = nullptr;
        for (const Row* row = first_; row != nullptr; row = row->next_) {
            if (const char* word = word_for(row->provider_)) {
                others = others == nullptr ? last : psprintf("%s, %s", others, last);
                last = word;
            }
        }
        return others != nullptr ? psprintf("%s or %s", others, last) : last != nullptr ? last : "";
    }

  private:
    static inline const Row* first_ = nullptr;
    static inline const Row** end_ = &first_;
};

}  // namespace idgen
