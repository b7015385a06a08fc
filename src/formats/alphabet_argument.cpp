#include "formats/alphabet_argument.h"

namespace idgen {
namespace {

using mask::Alphabet;
using Status = Alphabet::Outcome::Status;

[[noreturn]] void report_bad_alphabet(const Alphabet::Outcome& outcome) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            outcome.status == Status::kRepeated
                ? errmsg("alphabet repeats the character \"%s\"", printable(outcome.character))
                : errmsg("alphabet must have between %u and %u characters", mask::kMinRadix,
                         mask::kMaxRadix),
            errhint("Pass the characters, each once, or the name \"crockford\" or \"no-vowels\"."));
}

}  // namespace

void AlphabetArgument::prepare(std::string_view text) {
    if (text.size() > mask::kMaxRadix * mask::kMaxCharacterBytes) {
        report_bad_alphabet({Status::kTooMany});
    }
    const std::span storage = text_.start_over<Alphabet::Letter>(
        std::max(Alphabet::storage_for(text), Alphabet::kStorageForName), text);
    const Alphabet::Outcome outcome = alphabet_.assign(text, character_bytes, storage);
    // Only what is no alphabet can be a name, so no code ever changes its meaning.
    if (outcome.status != Status::kOk && !alphabet_.assign_named(text, character_bytes, storage)) {
        report_bad_alphabet(outcome);
    }
    text_.accept();
}

}  // namespace idgen
