// The input is a code, or an alphabet, a newline and a code. Whatever decodes must encode to the
// same code again.
#include <cstdlib>
#include <vector>

#include "core/mask/alphabet.h"
#include "core/mask/base62.h"
#include "core/mask/ff1.h"

namespace idgen::mask {
namespace {

void require(bool condition) {
    if (!condition) {
        std::abort();
    }
}

template <typename Value>
Value required(const std::optional<Value>& value) {
    if (!value.has_value()) {
        std::abort();
    }
    return *value;
}

const Aes& cipher() {
    static const Aes aes = [] {
        Aes made;
        require(made.set_secret(Block{1, 2, 3}));
        return made;
    }();
    return aes;
}

void check_base62(std::string_view code) {
    const Base62Result result = base62_decode(code);
    if (result.status == Base62Result::Status::kForeignCharacter) {
        require(kBase62.find(code.at(result.offset)) == std::string_view::npos);
    } else if (result.status == Base62Result::Status::kOk) {
        Base62Buffer buffer;
        require(result.id >= 0 &&
                base62_encode(static_cast<std::uint64_t>(result.id), buffer) ==
                    code.substr(std::min(code.find_first_not_of('0'), code.size() - 1)));
    }
}

void check_short_code(std::string_view letters, std::string_view code) {
    using Status = Alphabet::Outcome::Status;
    const CharacterBytes any_width = [](unsigned char first) -> std::size_t {
        return 1 + first % kMaxCharacterBytes;
    };
    std::vector<Alphabet::Letter> storage(Alphabet::storage_for(letters));
    Alphabet alphabet;
    if (alphabet.assign(letters, any_width, storage).status != Status::kOk) {
        return;
    }
    std::vector<Digit> digits(kMaxLength);
    digits.resize(alphabet.read(code, digits).count);
    const std::optional<Domain> domain = Domain::of(alphabet.radix(), std::ssize(digits));
    if (!domain.has_value()) {
        return;
    }
    const Ff1 ff1 = required(Ff1::prepare(cipher(), *domain));
    const Halves plain = required(ff1.decrypt(domain->from_digits(digits)));
    if (const std::optional<std::int64_t> id = domain->to_id(plain)) {
        require(domain->from_id(*id) == plain);
    }
    domain->to_digits(required(ff1.encrypt(plain)), digits);
    std::vector<char> buffer(digits.size() * kMaxCharacterBytes);
    require(alphabet.write(digits, buffer) == code);
}

}  // namespace
}  // namespace idgen::mask

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace idgen::mask;
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    check_base62(input);
    if (const std::size_t end = input.find('\n'); end != std::string_view::npos) {
        check_short_code(input.substr(0, end), input.substr(end + 1));
    } else {
        check_short_code(kBase62, input);
    }
    return 0;
}
