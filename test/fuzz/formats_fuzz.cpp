// What a decoder of pg_idgen_formats accepts must encode again, to the same text or the same value.
#include <cstdlib>
#include <string>
#include <vector>

#include "core/number_list/hashids.h"
#include "core/number_list/sqids.h"
#include "core/text_id/ksuid.h"
#include "core/text_id/object_id.h"
#include "core/text_id/tsid.h"
#include "core/uuid/typeid.h"

namespace idgen {
namespace {

void require(bool condition) {
    if (!condition) {
        std::abort();
    }
}

void check_fixed_formats(std::string_view text) {
    if (const TypeId id = parse_typeid(text); id.status == TypeId::Status::kOk) {
        TypeIdBuffer buffer;
        require(format_typeid(id.prefix, id.uuid, buffer) == text);
    }
    if (const std::optional<Ksuid> id = parse_ksuid(text)) {
        require(std::ranges::equal(format_ksuid(*id), text));
    }
    const auto digit = [](char c) { return kCrockfordDigits[c]; };
    if (const std::optional<std::uint64_t> id = parse_tsid(text)) {
        require(std::ranges::equal(format_tsid(*id), text, {}, digit, digit));
    }
    if (const std::optional<Micros> instant = object_id_instant(text)) {
        require(equals_in_any_case(text.substr(0, 8), {format_object_id(*instant, 0).data(), 8}));
    }
}

void check_sqids(const Letters& letters, std::string_view id, std::size_t min_length) {
    const Sqids sqids(letters);
    std::vector<std::uint64_t> storage(id.size());
    const Numbers numbers = sqids.decode(id, storage.data());
    std::string word(id);
    std::transform(word.begin(), word.end(), word.begin(), to_lower);
    std::array<std::string_view, 1> words = {word};
    std::vector<char> buffer(room_for_id(numbers.size(), min_length));
    if (const auto again = sqids.encode(numbers, min_length, Blocklist(words), buffer.data())) {
        std::vector<std::uint64_t> more(again->size());
        require(std::ranges::equal(sqids.decode(*again, more.data()), numbers));
        require(id.size() < 3 || *again != id);
    }
}

void check_hashids(const Letters& letters, std::string_view id, std::size_t min_length) {
    const std::vector<std::int32_t> salt(id.begin(), id.begin() + id.size() / 2);
    const Hashids hashids(letters, salt);
    std::vector<std::uint64_t> storage(id.size());
    const Numbers numbers = hashids.read(id, min_length, storage.data());
    std::vector<char> buffer(room_for_id(numbers.size(), min_length));
    const std::string_view again = hashids.encode(numbers, min_length, buffer.data());
    std::vector<std::uint64_t> more(again.size());
    require(std::ranges::equal(hashids.read(again, min_length, more.data()), numbers));
}

// A byte for the least length, perhaps an alphabet and a space, and then the ID.
void check_number_lists(std::string_view text) {
    const std::size_t min_length = static_cast<unsigned char>(text[0]);
    text.remove_prefix(1);
    const std::string_view alphabet = text.substr(0, text.find(' '));
    Letters letters(Sqids::kDefaultAlphabet);
    if (alphabet.size() < text.size() && std::ranges::all_of(alphabet, Letters::allows)) {
        letters = Letters(alphabet);
        text.remove_prefix(alphabet.size() + 1);
    }
    if (letters.size() >= Sqids::kMinLetters) {
        check_sqids(letters, text, min_length);
    }
    if (letters.size() >= Hashids::kMinLetters) {
        check_hashids(letters, text, min_length);
    }
}

}  // namespace
}  // namespace idgen

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    idgen::check_fixed_formats(text);
    // A short run would hardly reach valid input by itself, so also write over the start of some.
    for (std::string valid : {"user_01h455vb4pex5vsknk084sn02q", "0ujtsYcgvSTl8PAuAdqWYSMnLOv",
                              "01226N0640J7Q", "507f1f77bcf86cd799439011"}) {
        idgen::check_fixed_formats(valid.replace(0, size, text));
    }
    if (size > 0) {
        idgen::check_number_lists(text);
    }
    return 0;
}
