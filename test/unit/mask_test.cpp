#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "core/mask/alphabet.h"
#include "core/mask/base62.h"
#include "core/mask/ff1.h"

namespace idgen::mask {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Digits = std::vector<Digit>;
using Status = Alphabet::Outcome::Status;

constexpr std::int64_t kMaxId = std::numeric_limits<std::int64_t>::max();

Bytes from_hex(const std::string& hex) {
    Bytes bytes;
    for (std::size_t i = 0; i < hex.size(); i += 2) {
        bytes.push_back(static_cast<std::uint8_t>(std::stoi(hex.substr(i, 2), nullptr, 16)));
    }
    return bytes;
}

// NIST's three keys are the first 16, 24 and 32 of these bytes.
Bytes nist_key(std::size_t size) {
    Bytes key = from_hex("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94");
    key.resize(size);
    return key;
}

struct OwnedAes : Aes {
    explicit OwnedAes(const Bytes& secret) { EXPECT_TRUE(set_secret(secret)); }
    OwnedAes(const OwnedAes&) = delete;
    OwnedAes& operator=(const OwnedAes&) = delete;
    ~OwnedAes() { release(); }
};

std::size_t utf8_bytes(unsigned char first) {
    return first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : 2;
}

struct OwnedAlphabet : Alphabet {
    explicit OwnedAlphabet(std::string characters)
        : text(std::move(characters)),
          storage(storage_for(text)),
          outcome(assign(text, utf8_bytes, storage)) {}

    [[nodiscard]] Digits digits_of(std::string_view code) const {
        Digits digits(kMaxLength);
        digits.resize(read(code, digits).count);
        return digits;
    }

    [[nodiscard]] std::string code_of(const Digits& digits) const {
        std::vector<char> buffer(digits.size() * kMaxCharacterBytes);
        return std::string(write(digits, buffer));
    }

    std::string text;
    std::vector<Letter> storage;
    Outcome outcome;
};

// That many different characters of four bytes, in falling order.
std::string wide_characters(std::uint32_t count) {
    std::string text;
    for (std::uint32_t point = 0x10000 + count; point > 0x10000; --point) {
        text += static_cast<char>(0xF0 | point >> 18);
        for (const int shift : {12, 6, 0}) {
            text += static_cast<char>(0x80 | (point >> shift & 0x3F));
        }
    }
    return text;
}

Digits digits_of(const Domain& domain, Halves value) {
    Digits digits(static_cast<std::size_t>(domain.length()));
    domain.to_digits(value, digits);
    return digits;
}

TEST(Ff1, PassesAllOfNistsSamples) {
    struct Sample {
        std::size_t key_bytes;
        std::size_t radix;
        const char* tweak;
        const char* plain;
        const char* cipher;
    };
    const char* const ten = "39383736353433323130";
    const char* const eleven = "3737373770717273373737";
    for (const Sample& sample : std::initializer_list<Sample>{
             {16, 10, "", "0123456789", "2433477484"},
             {16, 10, ten, "0123456789", "6124200773"},
             {16, 36, eleven, "0123456789abcdefghi", "a9tv40mll9kdu509eum"},
             {24, 10, "", "0123456789", "2830668132"},
             {24, 10, ten, "0123456789", "2496655549"},
             {24, 36, eleven, "0123456789abcdefghi", "xbj3kv35jrawxv32ysr"},
             {32, 10, "", "0123456789", "6657667009"},
             {32, 10, ten, "0123456789", "1001623463"},
             {32, 36, eleven, "0123456789abcdefghi", "xs8a0azh2avyalyzuwd"},
         }) {
        const OwnedAes aes(nist_key(sample.key_bytes));
        const OwnedAlphabet alphabet(
            std::string("0123456789abcdefghijklmnopqrstuvwxyz", sample.radix));
        const Digits plain = alphabet.digits_of(sample.plain);
        const Domain domain = Domain::of(alphabet.radix(), std::ssize(plain)).value();
        const Ff1 ff1 = Ff1::prepare(aes, domain, from_hex(sample.tweak)).value();

        const Halves encrypted = ff1.encrypt(domain.from_digits(plain)).value();
        EXPECT_EQ(alphabet.code_of(digits_of(domain, encrypted)), sample.cipher);
        const Halves cipher = domain.from_digits(alphabet.digits_of(sample.cipher));
        EXPECT_EQ(digits_of(domain, ff1.decrypt(cipher).value()), plain) << sample.cipher;
    }
}

TEST(Ff1, PermutesAWholeDomainOf20Bits) {
    const OwnedAes aes(nist_key(16));
    const Domain domain = Domain::of(2, 20).value();
    const Ff1 ff1 = Ff1::prepare(aes, domain).value();
    std::vector<bool> seen(1 << 20);
    for (std::int64_t id = 0; id < std::ssize(seen); ++id) {
        const Halves masked = ff1.encrypt(domain.from_id(id).value()).value();
        auto is_seen = seen.at(static_cast<std::size_t>(domain.to_id(masked).value()));
        ASSERT_FALSE(is_seen) << id;
        is_seen = true;
        ASSERT_EQ(domain.to_id(ff1.decrypt(masked).value()), id);
    }
}

// An image that lies in the domain and decrypts to its origin is what makes a bijection.
bool round_trips(const Ff1& ff1, Halves value) {
    const Domain& domain = ff1.domain();
    const Halves image = ff1.encrypt(value).value();
    return image.high < domain.sizes().high && image.low < domain.sizes().low &&
           domain.from_digits(digits_of(domain, image)) == image && ff1.decrypt(image) == value;
}

TEST(Ff1, RoundTripsAtEveryRadixAndLength) {
    const OwnedAes aes(nist_key(32));
    std::mt19937_64 random(20240229);  // NOLINT(cert-msc*): the samples are meant to repeat
    const auto below = [&](Wide size) { return (Wide{random()} << 64 | random()) % size; };
    for (std::uint32_t radix = kMinRadix; radix <= kMaxRadix; ++radix) {
        const int longest = Domain::max_length(radix);
        for (int length = Domain::min_length(radix); length <= longest; ++length) {
            const Ff1 ff1 = Ff1::prepare(aes, Domain::of(radix, length).value()).value();
            const auto [high, low] = ff1.domain().sizes();
            for (int sample = 0; sample < (radix <= 64 ? 20 : 1); ++sample) {
                ASSERT_TRUE(round_trips(ff1, {below(high), below(low)})) << radix << " " << length;
            }
            if (radix <= 256) {
                ASSERT_TRUE(round_trips(ff1, {0, 0}) && round_trips(ff1, {high - 1, low - 1}))
                    << radix << " " << length;
            }
        }
    }
}

RC_GTEST_PROP(Ff1, AnyIdComesBackUnderAnyKeyAndTweak, (const Bytes& tweak)) {
    const auto key_bytes = *rc::gen::element<std::size_t>(16, 24, 32);
    const OwnedAes aes(*rc::gen::container<Bytes>(key_bytes, rc::gen::arbitrary<std::uint8_t>()));
    const auto radix = *rc::gen::inRange<std::uint32_t>(kMinRadix, 300);
    const int length = *rc::gen::inRange(Domain::min_length(radix), Domain::max_length(radix) + 1);
    const Domain domain = Domain::of(radix, length).value();
    const std::int64_t id = domain.max_id() - *rc::gen::inRange<std::int64_t>(0, domain.max_id());

    const Ff1 ff1 = Ff1::prepare(aes, domain, tweak).value();
    const Halves image = ff1.encrypt(domain.from_id(id).value()).value();
    RC_ASSERT(domain.to_id(ff1.decrypt(image).value()).value() == id);
}

void append(Bytes& bytes, Wide value, std::size_t size) {
    while (size-- > 0) {
        bytes.push_back(static_cast<std::uint8_t>(value >> 8 * size));
    }
}

// The standard's algorithm 7, step by step and with nothing computed in advance.
Halves encrypt_by_the_book(const Aes& aes, const Domain& domain, const Bytes& tweak, Halves x) {
    const auto n = static_cast<std::size_t>(domain.length());
    const std::size_t v = n - n / 2;
    const auto b = static_cast<std::size_t>(
        std::ceil(std::ceil(static_cast<double>(v) * std::log2(domain.radix())) / 8));
    const std::size_t d = 4 * ((b + 3) / 4) + 4;
    for (std::uint8_t i = 0; i < 10; ++i) {
        Bytes message = {1, 2, 1};
        append(message, domain.radix(), 3);
        append(message, 10, 1);
        append(message, n / 2, 1);
        append(message, n, 4);
        append(message, tweak.size(), 4);
        message.insert(message.end(), tweak.begin(), tweak.end());
        append(message, 0, (0 - tweak.size() - b - 1) % 16);
        append(message, i, 1);
        append(message, x.low, b);

        Block r{};
        for (std::size_t j = 0; j < message.size(); ++j) {
            r[j % 16] ^= message[j];
            if (j % 16 == 15) {
                EXPECT_TRUE(aes.encrypt(r));
            }
        }
        Wide y = 0;
        for (std::size_t j = 0; j < d; ++j) {
            y = y << 8 | r.at(j);
        }
        const Wide modulus = i % 2 == 0 ? domain.sizes().high : domain.sizes().low;
        x = {x.low, (x.high + y % modulus) % modulus};
    }
    return x;
}

// NIST's samples have two sizes of half and three of tweak; this reaches the others.
RC_GTEST_PROP(Ff1, AgreesWithTheStandardAtEveryLength, (const Bytes& tweak, std::uint64_t seed)) {
    const OwnedAes aes(nist_key(24));
    for (const std::uint32_t radix : {2, 3, 10, 16, 62, 256, 257, 65536}) {
        for (int length = Domain::min_length(radix); length <= Domain::max_length(radix);
             ++length) {
            const Domain domain = Domain::of(radix, length).value();
            const Halves value{seed % domain.sizes().high, ~Wide{seed} % domain.sizes().low};
            const bool agrees = Ff1::prepare(aes, domain, tweak).value().encrypt(value) ==
                                encrypt_by_the_book(aes, domain, tweak, value);
            RC_ASSERT(agrees);
        }
    }
}

TEST(Aes, RefusesOtherSizesOfSecret) {
    Aes aes;
    for (const std::size_t size : {0, 15, 17, 31, 33, 64}) {
        EXPECT_FALSE(aes.set_secret(Bytes(size))) << size;
    }
}

TEST(Domain, HasAMillionValuesAndHalvesOf96Bits) {
    for (const auto [radix, shortest, longest] : std::initializer_list<std::array<int, 3>>{
             {2, 20, 192}, {10, 6, 56}, {62, 4, 32}, {999, 3, 18}, {1000, 2, 18}, {65536, 2, 12}}) {
        EXPECT_EQ(Domain::min_length(radix), shortest);
        EXPECT_EQ(Domain::max_length(radix), longest);
        EXPECT_FALSE(Domain::of(radix, shortest - 1));
        EXPECT_FALSE(Domain::of(radix, longest + 1));
        EXPECT_FALSE(Domain::of(radix, kMaxLength + 1));
        EXPECT_FALSE(Domain::of(radix, (std::int64_t{1} << 32) + shortest));
    }
    EXPECT_FALSE(Domain::of(kMaxRadix, kMaxLength));
    EXPECT_FALSE(Domain::of(1, 30));
    EXPECT_FALSE(Domain::of(kMaxRadix + 1, 2));
}

TEST(Domain, NeverWrapsAnId) {
    const Domain seven = Domain::of(62, 7).value();
    EXPECT_EQ(seven.max_id(), 3521614606207);
    EXPECT_FALSE(seven.from_id(3521614606208));
    EXPECT_FALSE(seven.from_id(-1));

    for (const int bits : {64, 126, 128, 130, 192}) {
        const Domain domain = Domain::of(2, bits).value();
        EXPECT_EQ(domain.to_id(domain.from_id(kMaxId).value()), kMaxId);
        for (int bit = 63; bit < bits; ++bit) {
            Digits digits(static_cast<std::size_t>(bits));
            digits[static_cast<std::size_t>(bits - 1 - bit)] = 1;
            EXPECT_FALSE(domain.to_id(domain.from_digits(digits))) << bits << " " << bit;
        }
    }
}

TEST(Alphabet, NamesWhatIsWrongWithIt) {
    EXPECT_EQ(OwnedAlphabet("").outcome.status, Status::kTooFew);
    EXPECT_EQ(OwnedAlphabet("é").outcome.status, Status::kTooFew);
    EXPECT_EQ(OwnedAlphabet(wide_characters(kMaxRadix + 1)).outcome.status, Status::kTooMany);
    for (const auto& [text, repeated] : {std::pair{"abca", "a"}, {"é中aè中", "中"}}) {
        const OwnedAlphabet alphabet(text);
        EXPECT_EQ(alphabet.outcome.status, Status::kRepeated);
        EXPECT_EQ(alphabet.outcome.character, repeated);
    }
}

TEST(Alphabet, CountsCharactersAndNotBytes) {
    const OwnedAlphabet alphabet("😀a中é");
    ASSERT_EQ(alphabet.radix(), 4U);
    EXPECT_EQ(alphabet.digits_of("é中a😀é"), (Digits{3, 2, 1, 0, 3}));
    EXPECT_EQ(alphabet.code_of({3, 2, 1, 0, 3}), "é中a😀é");

    Digits two(2);
    EXPECT_EQ(alphabet.read("aè", two).character, "è");
    EXPECT_EQ(alphabet.read("b", two).status, Status::kForeignCharacter);
    EXPECT_EQ(alphabet.read("a\xE4", two).status, Status::kForeignCharacter);
    EXPECT_EQ(alphabet.read("aaa", two).status, Status::kTooMany);
}

TEST(Alphabet, TheLargestHasEveryDigit) {
    const OwnedAlphabet alphabet(wide_characters(kMaxRadix));
    ASSERT_EQ(alphabet.radix(), kMaxRadix);
    for (std::size_t digit = 0; digit < kMaxRadix; ++digit) {
        ASSERT_EQ(alphabet.digits_of(alphabet.text.substr(4 * digit, 4)),
                  Digits{static_cast<Digit>(digit)});
    }
}

TEST(Base62, KnownAnswers) {
    Base62Buffer buffer;
    EXPECT_EQ(base62_encode(0, buffer), "0");
    EXPECT_EQ(base62_encode(61, buffer), "z");
    EXPECT_EQ(base62_encode(62, buffer), "10");
    EXPECT_EQ(base62_encode(kMaxId, buffer), "AzL8n0Y58m7");
    EXPECT_EQ(base62_decode("000AzL8n0Y58m7").id, kMaxId);
    EXPECT_EQ(base62_decode("AzL8n0Y58m8").status, Base62Result::Status::kTooLarge);
    EXPECT_EQ(base62_decode("LygHa16AHYG").status, Base62Result::Status::kTooLarge);  // 2^64
    EXPECT_EQ(base62_decode("").status, Base62Result::Status::kEmpty);
    EXPECT_EQ(base62_decode("ab-c").offset, 2U);
}

RC_GTEST_PROP(Base62, RoundTrips, (std::uint64_t bits)) {
    Base62Buffer buffer;
    const Base62Result result = base62_decode(base62_encode(bits >> 1, buffer));
    RC_ASSERT(result.status == Base62Result::Status::kOk);
    RC_ASSERT(static_cast<std::uint64_t>(result.id) == bits >> 1);
}

}  // namespace
}  // namespace idgen::mask
