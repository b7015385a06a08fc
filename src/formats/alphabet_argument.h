// The argument "alphabet" of short codes and NanoIDs: its characters, or a name.
#pragma once

#include "core/mask/alphabet.h"
#include "formats/arguments.h"

namespace idgen {

// A call site's alphabet, which is prepared again only when the argument changes.
class AlphabetArgument {
  public:
    explicit AlphabetArgument(MemoryContext context) : text_(context) {}

    const mask::Alphabet& get(NullableDatum argument, std::string_view if_null) {
        const std::string_view text = bytes_or(argument, if_null);
        if (!text_.equals(text)) {
            prepare(text);
        }
        return alphabet_;
    }

  private:
    void prepare(std::string_view text);

    LastArgument text_;
    mask::Alphabet alphabet_;
};

}  // namespace idgen
