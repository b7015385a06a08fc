#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cctype>
#include <string>

#include "core/uuid/ulid_text.h"

namespace idgen {
namespace {

using Status = ParsedUlid::Status;

constexpr Id128 kExample{0x017FC971FB328A7A, 0x88E3BC238F29F495};
constexpr std::string_view kExampleText = "01FZ4Q3YSJH9X8HRXW4E7JKX4N";

std::string text_of(Id128 ulid) {
    std::string text(kUlidLength, '?');
    format_ulid(ulid, std::span<char, kUlidLength>(text));
    return text;
}

Id128 any_id() {
    const auto word = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
    return {*word, *word};
}

TEST(UlidText, KnownValues) {
    EXPECT_EQ(text_of(kExample), kExampleText);
    EXPECT_EQ(text_of(kNoBits), "00000000000000000000000000");
    EXPECT_EQ(text_of(kAllBits), "7ZZZZZZZZZZZZZZZZZZZZZZZZZ");
}

TEST(UlidText, ReadsWhatPeopleTypeAndPaste) {
    for (const char* text : {
             "01fz4q3ysjh9x8hrxw4e7jkx4n",
             "OIFZ4Q3YSJH9X8HRXW4E7JKX4N",
             "olFZ4Q3YSJH9X8HRXW4E7JKX4N",
             " \t01FZ4Q3YSJH9X8HRXW4E7JKX4N\r\n",
             "\uFEFF \u00A001FZ4Q3YSJH9X8HRXW4E7JKX4N\u200B \u00A0",
             "   01FZ4Q3YSJH9X8HRXW4E7JKX4N       ",  // as long as a UUID
             "017fc971-fb32-8a7a-88e3-bc238f29f495",
             "017FC971FB328A7A88E3BC238F29F495",
             " {017FC971-FB32-8A7A-88E3-BC238F29F495}\n",
             "urn:uuid:017fc971-fb32-8a7a-88e3-bc238f29f495",
             " URN:Uuid:017FC971-FB32-8A7A-88E3-BC238F29F495\n",
             "017f-c971-fb32-8a7a-88e3-bc23-8f29-f495",
         }) {
        EXPECT_EQ(parse_ulid(text).status, Status::kOk) << text;
        EXPECT_EQ(parse_ulid(text).value, kExample) << text;
    }
}

TEST(UlidText, NamesTheCauseOfAFailure) {
    const struct {
        const char* text;
        Status status;
        std::size_t offset;
    } cases[] = {
        {"", Status::kBadLength, 0},
        {" \n ", Status::kBadLength, 0},
        {"urn:uuid:01FZ4Q3YSJH9X8HRXW4E7JKX4N", Status::kBadUuid, 0},
        {"01FZ4Q3YSJH9X8HRXW4E7JKX4 ", Status::kBadLength, 0},
        {"01FZ4Q3YSJH9X8HRXW4E7JKX4NN", Status::kBadLength, 0},
        {"017FC971FB328A7A88E3BC238F29F49", Status::kBadLength, 0},
        {"80000000000000000000000000", Status::kTooLarge, 0},
        {"zzzzzzzzzzzzzzzzzzzzzzzzzz", Status::kTooLarge, 0},
        {"U1FZ4Q3YSJH9X8HRXW4E7JKX4N", Status::kBadCharacter, 0},
        {"  01FZ4Q3YSJH9X8HRXW4E7JKX4u", Status::kBadCharacter, 25},
        {"01FZ4Q3YSJ H9X8HRXW4E7JKX4N", Status::kBadCharacter, 10},
        {"01FZ4Q3YSJ-H9X8HRXW4E7JKX4N", Status::kBadCharacter, 10},
        {"{01FZ4Q3YSJH9X8HRXW4E7JKX4N}", Status::kBadCharacter, 0},
        {"{", Status::kBadCharacter, 0},
        {"017fc971-fb32-8a7a-88e3-bc238f", Status::kBadUuid, 0},
        {"017fc971-fb32-8a7a-88e3-bc238f29f495-", Status::kBadUuid, 0},
        {"017fc971--fb32-8a7a-88e3-bc238f29f495", Status::kBadUuid, 0},
        {"017fc971-fb32-8a7a-88e3-bc238f29f49O", Status::kBadUuid, 0},
        {"{017fc971-fb32-8a7a-88e3-bc238f29f495", Status::kBadUuid, 0},
    };
    for (const auto& [text, status, offset] : cases) {
        EXPECT_EQ(parse_ulid(text).status, status) << text;
        EXPECT_EQ(parse_ulid(text).offset, offset) << text;
    }
}

TEST(UlidText, TakesNoByteButDigitsAndLettersOtherThanU) {
    for (std::size_t position = 1; position < kUlidLength; ++position) {
        for (int byte = 0; byte < 256; ++byte) {
            std::string text(kExampleText);
            text[position] = static_cast<char>(byte);
            const bool is_digit = std::isalnum(byte) != 0 && std::toupper(byte) != 'U';
            ASSERT_EQ(parse_ulid(text).status == Status::kOk, is_digit) << position << ' ' << byte;
        }
    }
}

RC_GTEST_PROP(UlidText, RoundTrips, ()) {
    const Id128 ulid = any_id();
    const std::string text = text_of(ulid);
    RC_ASSERT(parse_ulid(text).status == Status::kOk);
    RC_ASSERT(parse_ulid(text).value == ulid);
}

RC_GTEST_PROP(UlidText, SortsAsTheBytesDo, ()) {
    // A pair that first differs at any bit.
    const Id128 a = any_id();
    const Id128 noise = any_id();
    const unsigned shift = noise.low % 64;
    const Id128 b = *rc::gen::element(Id128{a.high ^ noise.high >> shift, noise.low},
                                      Id128{a.high, a.low ^ noise.high >> shift});
    RC_ASSERT((text_of(a) <=> text_of(b)) == (a <=> b));
}

}  // namespace
}  // namespace idgen
