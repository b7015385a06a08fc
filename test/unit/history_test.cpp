// What a generator remembers of its past: gaps, recorded limits and finished writers.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <vector>

#include "core/history/gap.h"
#include "core/history/limits.h"
#include "core/settled/finished_writers.h"
#include "core/snowflake/layout_parser.h"
#include "core/snowflake/mark.h"

namespace idgen {
namespace {

SegmentRules rules_with(std::int64_t max_step, Id max_value = kMaxId, std::int64_t delta = 1) {
    SegmentRules rules;
    rules.max_step = max_step;
    rules.max_value = max_value;
    rules.residue.delta = delta;
    return rules;
}

TEST(Gap, GrowsWithTheTagAndTheUpperLimitsWin) {
    const Gap usual = Gap::of_ids(rules_with(1000000), std::nullopt);
    EXPECT_EQ(usual.size(1234), 100000);
    EXPECT_EQ(usual.size(3000000), 3000000);
    EXPECT_EQ(usual.size(1000000000), 10000000);
    EXPECT_EQ(Gap::of_ids(rules_with(10), std::nullopt).size(0), 100);
    EXPECT_EQ(Gap::of_ids(rules_with(1000000, 6000), std::nullopt).size(1000), 50);
    EXPECT_EQ(Gap::of_ids(rules_with(1000000, kMaxId, 10), std::nullopt).past(3000000), 6000000);
    EXPECT_EQ(Gap().past(7), 7);
}

// A standby that has a later record must never go on below one that has an earlier record.
RC_GTEST_PROP(Gap, OfIdsRisesWithTheCounterAndStaysInRange, ()) {
    const auto any = rc::gen::inRange<Id>(1, kMaxId);
    const SegmentRules rules = rules_with(*any, *any, *rc::gen::inRange(1, 1000));
    const Gap gap =
        Gap::of_ids(rules, *rc::gen::arbitrary<bool>() ? std::optional(*any) : std::nullopt);
    const Id counter = *rc::gen::inRange<Id>(kNoId, rules.max_value);
    RC_ASSERT(gap.past(counter) >= counter);
    RC_ASSERT(gap.past(counter) <= rules.max_value);
    if (rules.max_value - counter > rules.residue.delta) {
        RC_ASSERT(gap.past(counter + rules.residue.delta) >= gap.past(counter));
    }
}

TEST(Gap, OfTimePassesTheMarkAndTheClockWithAnIntendedLead) {
    const Layout layout = parse_layout("tagged").layout;
    SnowflakeRules rules;
    rules.layout = layout;
    const Gap gap = Gap::of_time(rules, 10 * kSecond);
    const Tick ticks = 10 * kSecond / layout.tick;
    const Id mark = layout.last_of(1, 5000);
    EXPECT_EQ(gap.past(mark), layout.last_of(1, 5000 + ticks) + 1);
    EXPECT_EQ(gap.past(mark, layout.start_of(9000)), layout.last_of(1, 9000 + ticks) + 1);
    EXPECT_EQ(gap.with_clock(mark, layout.start_of(9000)), layout.last_of(1, 9000 + ticks) + 1);
    EXPECT_TRUE(is_lead_intended(layout, gap.past(mark)));
    EXPECT_EQ(gap.past(mark, INT64_MAX), layout.last_of(1, layout.time.max()));
    EXPECT_EQ(gap.past(kMaxId), kMaxId);
}

// Whichever record from the confirmed one on is a standby's last, it skips at least to the limit.
RC_GTEST_PROP(RecordedLimits, NeverPromiseMoreThanAStandbyWouldSkip,
              (const std::vector<std::uint8_t>& added)) {
    RecordedLimits limits;
    Lsn confirmed = 0;
    for (Lsn lsn = 1; lsn <= added.size(); ++lsn) {
        limits.add(lsn, {added[lsn - 1], added[lsn - 1]}, confirmed);
        RC_ASSERT(limits.at(lsn).limit == added[lsn - 1]);
        RC_ASSERT(limits.at(0).limit == kNoId);
        confirmed = *rc::gen::inRange<Lsn>(confirmed, lsn + 1);
        for (Lsn last = std::max<Lsn>(confirmed, 1); last <= lsn; ++last) {
            RC_ASSERT(limits.at(confirmed).limit <= added[last - 1]);
        }
    }
}

RC_GTEST_PROP(FinishedWriters, KeepEveryWriterInAGroupThatCoversIt,
              (const std::vector<std::pair<std::uint8_t, std::uint8_t>>& writers)) {
    FinishedWriters finished;
    for (const auto& [xid, floor] : writers) {
        finished.add(xid, floor);
    }
    for (const auto& writer : writers) {
        const auto groups = finished.groups();
        RC_ASSERT(std::any_of(groups.begin(), groups.end(), [&](const auto& group) {
            return group.lowest <= writer.first && writer.first <= group.highest &&
                   group.floor <= writer.second;
        }));
    }
}

TEST(FinishedWriters, HoldASnapshotBackInProportionToItsAge) {
    constexpr Id kCommits = 1000000;
    FinishedWriters finished;
    for (Id id = 1; id <= kCommits; ++id) {
        finished.add(id, id - 1);
    }
    for (const auto& group : finished.groups()) {
        const Id age = kCommits - static_cast<Id>(group.highest) + 1;
        EXPECT_LE(kCommits - group.floor, 100 * age);
    }
}

}  // namespace
}  // namespace idgen
