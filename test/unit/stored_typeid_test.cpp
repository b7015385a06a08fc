// The stored form of a TypeID, and the keys that abbreviate it in a sort.
#include "core/uuid/stored_typeid.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>
#include <set>
#include <string>

#include "core/uuid/typeid_sort_keys.h"

namespace idgen {
namespace {

// Short, and of few letters, so that one often equals or begins another.
std::string any_prefix() {
    std::string prefix = *rc::gen::container<std::string>(*rc::gen::inRange<std::size_t>(0, 5),
                                                          rc::gen::element('a', 'b', 'z', '_'));
    return is_typeid_prefix(prefix) ? prefix : "a" + prefix + "z";
}

Id128 any_uuid() {
    const auto word = rc::gen::oneOf(rc::gen::element<std::uint64_t>(0, 1, UINT64_MAX),
                                     rc::gen::arbitrary<std::uint64_t>());
    return {*word, *word};
}

std::string text_of(std::string_view prefix, Id128 uuid) {
    TypeIdBuffer buffer;
    return std::string(format_typeid(prefix, uuid, buffer));
}

std::string bytes_of(std::string_view prefix, Id128 uuid) {
    std::string bytes(StoredTypeId::size_for(prefix), '\0');
    StoredTypeId::write(prefix, uuid, bytes.data());
    return bytes;
}

RC_GTEST_PROP(StoredTypeId, ReturnsAndSortsAsItsText, ()) {
    const std::string prefix = any_prefix();
    const Id128 uuid = any_uuid();
    const std::string bytes = bytes_of(prefix, uuid);
    const StoredTypeId stored(bytes);
    RC_ASSERT(text_of(stored.prefix(), stored.uuid()) == text_of(prefix, uuid));

    for (int i = 0; i < 50; ++i) {
        const std::string other_prefix = any_prefix();
        const Id128 other_uuid = any_uuid();
        const int order = stored.compare(StoredTypeId(bytes_of(other_prefix, other_uuid)));
        const bool agrees =
            (order <=> 0) == (text_of(prefix, uuid) <=> text_of(other_prefix, other_uuid));
        RC_ASSERT(agrees);
    }
}

// Abbreviates IDs in the order given.
class Sort {
  public:
    // False if the ID had another key before.
    bool add(std::string_view prefix, Id128 uuid) {
        const std::uint64_t key = keys_.key(prefix, uuid);
        return by_text_.emplace(text_of(prefix, uuid), key).first->second == key;
    }

    [[nodiscard]] bool keys_never_fall() const {
        return std::ranges::is_sorted(by_text_, {}, [](const auto& one) { return one.second; });
    }

  private:
    TypeIdSortKeys keys_;
    std::map<std::string, std::uint64_t> by_text_;
};

RC_GTEST_PROP(TypeIdSortKeys, FollowTheOrderOfTheText, ()) {
    Sort sort;
    for (int i = 0; i < 300; ++i) {
        RC_ASSERT(sort.add(any_prefix(), any_uuid()));
    }
    RC_ASSERT(sort.keys_never_fall());
}

TEST(TypeIdSortKeys, FollowItWhenPrefixesComeInTheWorstOrder) {
    for (const bool is_rising : {true, false}) {
        Sort sort;
        for (std::size_t step = 0; step < 2 * (kMaxTypeIdPrefix + 1); ++step) {
            const std::size_t length = step % (kMaxTypeIdPrefix + 1);
            const std::string prefix(is_rising ? length : kMaxTypeIdPrefix - length, 'a');
            ASSERT_TRUE(sort.add(prefix, kAllBits) && sort.add(prefix, kNoBits));
        }
        EXPECT_TRUE(sort.keys_never_fall());
    }
}

TEST(TypeIdSortKeys, TellMillisecondsApartUnderSeveralPrefixes) {
    TypeIdSortKeys keys;
    std::set<std::uint64_t> distinct;
    for (const char* prefix : {"acct", "cus", "evt", "inv", "order", "pay", "sub", "user"}) {
        for (std::uint64_t millisecond = 0; millisecond < 100; ++millisecond) {
            distinct.insert(keys.key(prefix, {(1'700'000'000'000 + millisecond) << 16U, 0}));
        }
    }
    EXPECT_EQ(distinct.size(), 800U);
}

}  // namespace
}  // namespace idgen
