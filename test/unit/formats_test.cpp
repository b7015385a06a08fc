// The codecs of pg_idgen_formats. test_formats.py compares them with their makers' libraries.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "core/number_list/hashids.h"
#include "core/number_list/sqids.h"
#include "core/text_id/ksuid.h"
#include "core/text_id/nanoid.h"
#include "core/text_id/object_id.h"
#include "core/text_id/tsid.h"
#include "core/uuid/typeid.h"

namespace idgen {
namespace {

using List = std::vector<std::uint64_t>;

std::size_t any_below(std::size_t limit) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, limit));
}

std::uint64_t any_word() {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
}

List any_list() {
    List numbers(1 + any_below(5));
    std::generate(numbers.begin(), numbers.end(), [] { return any_word() >> (1 + any_below(63)); });
    return numbers;
}

std::string any_text(std::string_view letters, std::size_t length) {
    std::string text(length, '?');
    std::generate(text.begin(), text.end(), [&] { return letters[any_below(letters.size())]; });
    return text;
}

Letters any_letters(std::size_t least) {
    std::string all(Letters::kMax, '?');
    std::iota(all.begin(), all.end(), '!');
    std::shuffle(all.begin(), all.end(), std::mt19937_64(any_word()));
    return Letters(all.substr(0, least + any_below(all.size() - least + 1)));
}

template <std::size_t Length>
std::string text_of(const std::array<char, Length>& characters) {
    return {characters.data(), Length};
}

RC_GTEST_PROP(TypeId, ReturnsAndHasOneSpelling, ()) {
    const std::string prefix = any_below(4) == 0 ? "" : "a" + any_text("az_", any_below(62)) + "z";
    const Id128 uuid{any_word(), any_word()};
    TypeIdBuffer buffer;
    std::string text(format_typeid(prefix, uuid, buffer));
    const TypeId parsed = parse_typeid(text);
    RC_ASSERT(parsed.status == TypeId::Status::kOk);
    RC_ASSERT(std::string(parsed.prefix) == prefix);
    RC_ASSERT(parsed.uuid == uuid);
    text[any_below(text.size())] = any_text("AZ- ", 1)[0];
    RC_ASSERT(parse_typeid(text).status != TypeId::Status::kOk);
}

RC_GTEST_PROP(Ksuid, ReturnsAndSortsAsItsBits, ()) {
    const Ksuid a{static_cast<std::uint32_t>(any_word()), {any_word(), any_word()}};
    const Ksuid b{a.seconds + static_cast<std::uint32_t>(any_below(2)), {any_word(), any_word()}};
    RC_ASSERT(parse_ksuid(text_of(format_ksuid(a))) == a);
    RC_ASSERT((a < b) == (text_of(format_ksuid(a)) < text_of(format_ksuid(b))));
}

RC_GTEST_PROP(Tsid, ReturnsAndSortsAsItsBits, ()) {
    const std::uint64_t a = any_word();
    const std::uint64_t b = any_word();
    RC_ASSERT(parse_tsid(text_of(format_tsid(a))) == a);
    RC_ASSERT((a < b) == (text_of(format_tsid(a)) < text_of(format_tsid(b))));
}

RC_GTEST_PROP(ObjectId, HoldsItsSecond, ()) {
    const auto instant = static_cast<Micros>(any_word() % (kObjectIdRange.last + 1));
    RC_ASSERT(object_id_instant(text_of(format_object_id(instant, any_word()))) ==
              instant - instant % kSecond);
}

TEST(ObjectId, TakesANewRandomValueBeforeTheCounterRepeats) {
    std::uint64_t draws = 0;
    const auto random = [&] { return ++draws << 24U | 0xFFFFFE; };
    ObjectIdCounter counter;
    EXPECT_EQ(counter.next(random), 0x1FFFFFF);
    EXPECT_EQ(counter.next(random), 0x1000000);
    for (int count = 2; count < 0xFFFFFF; ++count) {
        counter.next(random);
    }
    EXPECT_EQ(counter.next(random), 0x1FFFFFE);
    EXPECT_EQ(counter.next(random), 0x2FFFFFF);
}

TEST(NanoId, FavoursNoDigit) {
    constexpr std::uint32_t kEach = 200;
    std::mt19937_64 random(1);
    for (const std::uint32_t radix : {2, 3, 10, 33, 62, 64, 65, 129, 255, 257, 3000}) {
        std::vector<mask::Digit> digits(radix * kEach);
        draw_digits(radix, digits, std::ref(random));
        std::vector<double> counts(radix);
        for (const mask::Digit digit : digits) {
            ++counts.at(digit);
        }
        double chi_squared = 0;
        for (const double count : counts) {
            chi_squared += (count - kEach) * (count - kEach) / kEach;
        }
        EXPECT_LT(chi_squared, radix + 5 * std::sqrt(2.0 * radix)) << radix;
    }
}

RC_GTEST_PROP(Sqids, ReturnWithAnyAlphabetAndLength, ()) {
    const Sqids sqids(any_letters(Sqids::kMinLetters));
    const List numbers = any_list();
    const std::size_t min_length = any_below(Sqids::kMaxMinLength + 1);
    std::vector<char> buffer(room_for_id(numbers.size(), min_length));
    const std::string_view id = sqids.encode(numbers, min_length, {}, buffer.data()).value_or("");
    RC_ASSERT(id.size() >= min_length);
    List read(id.size());
    read.resize(sqids.decode(id, read.data()).size());
    RC_ASSERT(read == numbers);
}

RC_GTEST_PROP(Sqids, BlocklistAgreesWithAPlainSearch, ()) {
    const std::string id = any_text("ab1", any_below(9));
    std::vector<std::string> words(any_below(30));
    std::generate(words.begin(), words.end(), [] { return any_text("ab1", any_below(7)); });
    const bool expected = std::any_of(words.begin(), words.end(), [&](const std::string& word) {
        if (word.size() <= 3) {
            return word.size() == 3 && word == id;
        }
        return word.find('1') != std::string::npos ? id.starts_with(word) || id.ends_with(word)
                                                   : id.find(word) != std::string::npos;
    });
    std::vector<std::string_view> views(words.begin(), words.end());
    RC_ASSERT(Blocklist(views).blocks(id) == expected);
}

RC_GTEST_PROP(Hashids, ReturnWithAnyAlphabetSaltAndLength, ()) {
    const auto salt = *rc::gen::arbitrary<std::vector<std::int32_t>>();
    const Hashids hashids(any_letters(Hashids::kMinLetters), salt);
    const List numbers = any_list();
    const std::size_t min_length = any_below(300);
    std::vector<char> buffer(room_for_id(numbers.size(), min_length));
    const std::string_view id = hashids.encode(numbers, min_length, buffer.data());
    RC_ASSERT(id.size() >= min_length);
    List read(id.size());
    read.resize(hashids.read(id, min_length, read.data()).size());
    RC_ASSERT(read == numbers);
}

}  // namespace
}  // namespace idgen
