#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <string>

#include "core/source/grant.h"

namespace idgen {
namespace {

Answer from_redis(const SourceOrder& order, Id before, Id after) {
    return parse_key_move(order, std::to_string(before) + " " + std::to_string(after));
}

TEST(KeyMove, IsExactAboveTwoToThe53) {
    const SourceOrder order{10, 0, kMaxId, {}};
    const Answer answer = from_redis(order, 201605131024011014, 201605131024011024);
    EXPECT_EQ(answer.grant.usable_for(order), (Range{201605131024011015, 201605131024011024, 1}));
}

TEST(KeyMove, RefusesAKeyBelowWhatWasHad) {
    const SourceOrder order{10, 600, kMaxId, {}};
    EXPECT_EQ(from_redis(order, 599, 599).status, Answer::kBehind);
    EXPECT_EQ(from_redis(order, 599, 609).status, Answer::kBehind);
    EXPECT_EQ(from_redis(order, 600, 610).status, Answer::kGranted);
    EXPECT_EQ(from_redis({10, kNoId, kMaxId, {}}, -1, -1).status, Answer::kBehind);
}

TEST(KeyMove, RefusesWhatIsNoPairOfBigints) {
    for (const char* reply : {"", " ", "1", "1 ", "1 2 3", "a 2", "2 1", "1 9223372036854775808"}) {
        EXPECT_EQ(parse_key_move({}, reply).status, Answer::kMalformed) << reply;
    }
}

RC_GTEST_PROP(KeyMove, GivesWhatALocalCounterWould, ()) {
    const auto whole = [](Id min) {
        const Id offset = *rc::gen::inRange<Id>(0, 200);
        return *rc::gen::arbitrary<bool>() ? min + offset : kMaxId - offset;
    };
    const std::int64_t delta = whole(1);
    const SourceOrder order{whole(1), 0, whole(0), {delta, whole(0) % delta}};
    const Id key = whole(0);

    const Answer answer = from_redis(order, key, plan_key_move(order).applied_to(key));
    const auto expected = cut_range(key, order.count, order.residue, order.max_value);
    RC_ASSERT(answer.status == (expected ? Answer::kGranted : Answer::kExhausted));
    RC_ASSERT(!expected || answer.grant.usable_for(order) == expected);
}

TEST(HubRange, KeepsTheHubsResidueWithinALaterOrder) {
    const Answer answer = parse_hub_range({5, 2, kMaxId, {}}, "3", "23", "5");
    ASSERT_EQ(answer.status, Answer::kGranted);
    EXPECT_EQ(answer.grant.usable_for({5, 2, kMaxId, {2, 0}}), (Range{3, 23, 5}));
    EXPECT_EQ(answer.grant.usable_for({5, 8, 22, {}}), (Range{13, 18, 5}));
    EXPECT_EQ(answer.grant.usable_for({5, 23, kMaxId, {}}), std::nullopt);
}

TEST(HubRange, IsNotTakenOnTrust) {
    const SourceOrder order{5, 10, 100, {}};
    EXPECT_EQ(parse_hub_range(order, "10", "20", "1").status, Answer::kBehind);
    EXPECT_EQ(parse_hub_range(order, "101", "120", "1").status, Answer::kExhausted);
    EXPECT_EQ(parse_hub_range(order, "20", "11", "1").status, Answer::kMalformed);
    EXPECT_EQ(parse_hub_range(order, "11", "20", "0").status, Answer::kMalformed);
    EXPECT_EQ(parse_hub_range(order, "11", "20", "2").status, Answer::kMalformed);
    EXPECT_EQ(parse_hub_range(order, "-9", "9223372036854775807", "1").status, Answer::kMalformed);
    EXPECT_EQ(parse_hub_range(order, "", "20", "1").status, Answer::kMalformed);
}

TEST(RetryPause, DoublesUpToAQuarterOfTheTimeout) {
    EXPECT_EQ(retry_pause(1, 4 * kSecond), 10 * kMillisecond);
    EXPECT_EQ(retry_pause(3, 4 * kSecond), 40 * kMillisecond);
    EXPECT_EQ(retry_pause(1000, 4 * kSecond), kSecond);
    EXPECT_EQ(retry_pause(1000, kDay), 2 * kSecond);
    EXPECT_EQ(retry_pause(1000, 0), 10 * kMillisecond);
}

}  // namespace
}  // namespace idgen
