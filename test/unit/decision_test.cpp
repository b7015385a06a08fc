// The rule for lost history, and the daily use that it goes by.
#include "core/history/decision.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <functional>
#include <span>
#include <vector>

#include "core/history/daily_use.h"
#include "core/history/limits.h"
#include "core/history/plain_skip.h"
#include "core/segment/log_ahead.h"
#include "core/snowflake/layout_parser.h"
#include "core/snowflake/mark.h"

namespace idgen {
namespace {

constexpr Micros kThen = 20000 * kDay;
constexpr Server kServer{11, 22, 33, 4};
constexpr Id kValue = 5000;

Gap tag_gap(std::optional<std::int64_t> ids = std::nullopt, Id ceiling = kMaxId,
            std::int64_t delta = 1) {
    SegmentRules rules;
    rules.max_step = 1000000;
    rules.residue.delta = delta;
    Gap gap = Gap::of_ids(rules, ids);
    gap.set_ceiling(ceiling);
    return gap;
}

// The same server, started again at the moment of its last record. It draws 1,000 IDs a day.
Evidence restart() {
    return {kValue, Record{kServer, kThen - kDay, kThen, 1000, kNoId}, 0, kServer, kThen, kThen};
}

struct Case {
    const char* name;
    std::function<void(Evidence&)> change;
    Gap gap;
    Decision expected;
};

TEST(Decide, Table) {
    const auto a_day = [](Evidence& e) { e.server_start += kDay; };
    const auto promoted = [](Evidence& e) { ++e.server.timeline; };
    const auto both = [&](Evidence& e) { a_day(e), promoted(e); };
    const Decision nothing{kValue};
    const Decision one_gap{kValue + 100000, 1};
    const std::vector<Case> cases = {
        {"restart", [](Evidence&) {}, tag_gap(), nothing},
        {"a day away", a_day, tag_gap(), {kValue + 4000}},
        {"keeps the remainder", a_day, tag_gap({}, kMaxId, 7), {kValue + 28000}},
        {"same life", [&](Evidence& e) { a_day(e), e.record->server_start = e.server_start; },
         tag_gap(), nothing},
        {"clock went back", [](Evidence& e) { e.server_start -= 900 * kDay; }, tag_gap(), nothing},
        {"clock went forward",
         [](Evidence& e) { e.server_start = INT64_MAX; },
         tag_gap({}, kValue + 900000),
         {kValue + 9000, 0, false, true}},
        {"timeline", promoted, tag_gap(), one_gap},
        {"lower timeline", [](Evidence& e) { e.server.timeline = 1; }, tag_gap(), one_gap},
        {"two timelines", [](Evidence& e) { e.server.timeline += 2; }, tag_gap(), {210000, 2}},
        {"system", [](Evidence& e) { ++e.server.system; }, tag_gap(), one_gap},
        {"directory", [](Evidence& e) { ++e.server.directory; }, tag_gap(), one_gap},
        {"directory unknown", [](Evidence& e) { e.server.directory = 0; }, tag_gap(), nothing},
        {"base backup", [](Evidence& e) { ++e.server.backup; }, tag_gap(), one_gap},
        {"record of 1.1",
         [&](Evidence& e) {
             a_day(e), e.record = Record{{0, 0, 33, 4}};
         },
         tag_gap(), nothing},
        {"no record", [](Evidence& e) { e.record.reset(), e.takeovers = 1; }, tag_gap(), one_gap},
        {"both rules", both, tag_gap(), {kValue + 104000, 1}},
        {"both share the room", both, tag_gap({}, 32767), {kValue + 277, 1, false, true}},
        {"outgrown column", promoted, tag_gap({}, 100), one_gap},
        {"own gap is not cut", both, tag_gap(9000, 32767), {kValue + 9277, 1, false, true}},
        {"reaches the limit",
         [&](Evidence& e) { promoted(e), e.record->limit = 20000; },
         tag_gap({}, 32767),
         {20000, 1, false, true}},
        {"gap of 0", both, tag_gap(0), {kValue, 1, true}},
        {"turned off",
         [&](Evidence& e) { both(e), e.is_skipping_on = false; },
         tag_gap(),
         {kValue, 1, true}},
        {"source", both, Gap(), nothing},
    };
    for (const Case& one : cases) {
        Evidence evidence = restart();
        one.change(evidence);
        const Decision decision = decide(evidence, one.gap);
        EXPECT_EQ(decision.value, one.expected.value) << one.name;
        EXPECT_TRUE(decision == one.expected) << one.name;
    }
}

TEST(Decide, CachedSnowflakeSkipsUpToItsDrift) {
    SnowflakeRules rules;
    const Layout& layout = rules.layout = parse_layout("default").layout;
    rules.max_drift = kDay / layout.tick;
    const Gap gap = Gap::of_time(rules, 10 * kMinute);
    const auto lead = [&](std::int64_t percent_of_capacity) {
        Evidence evidence = restart();
        evidence.record->written_at = layout.epoch + kDay;
        evidence.value = layout.last_of(0, kDay / layout.tick);
        evidence.record->daily_use = evidence.value / 100 * percent_of_capacity;
        evidence.now = evidence.server_start = layout.epoch + 2 * kDay;
        const Id value = decide(evidence, gap).value;
        EXPECT_TRUE(value == evidence.value || is_lead_intended(layout, value));
        return value == evidence.value
                   ? 0
                   : (layout.start_of(layout.time.get(value)) - evidence.now) / kMinute;
    };
    EXPECT_EQ(lead(20), 0);
    EXPECT_EQ(lead(30), 24 * 60 / 5);
    EXPECT_EQ(lead(100), 24 * 60);
}

RC_GTEST_PROP(Decide, NeverLowersAndLeavesRoom, (Micros start, bool is_promoted)) {
    const Id ceiling = *rc::gen::inRange<Id>(1, kMaxId);
    const std::int64_t delta = *rc::gen::inRange(1, 50);
    Evidence evidence = restart();
    evidence.value = *rc::gen::inRange<Id>(0, ceiling);
    evidence.record->daily_use = *rc::gen::inRange<Id>(0, kMaxId);
    evidence.server_start = start;
    evidence.server.timeline += is_promoted ? 1 : 0;
    const Id skipped = decide(evidence, tag_gap({}, ceiling, delta)).value - evidence.value;
    RC_ASSERT(skipped >= 0);
    RC_ASSERT(skipped <= (ceiling - evidence.value) / 100);
    RC_ASSERT(skipped % delta == 0);
}

// Whichever record from the confirmed one on is a standby's last, and whenever it is promoted.
RC_GTEST_PROP(Reach, NeverExceedsWhatAStandbyWouldSkip, ()) {
    const Gap gap = tag_gap(std::nullopt, *rc::gen::inRange<Id>(10000000, 1000000000));
    RecordedLimits limits;
    std::vector<Evidence> records;
    Evidence next = restart();
    ++next.server.timeline;
    for (Lsn lsn = 1; lsn <= 8; ++lsn) {
        next.value += *rc::gen::inRange(0, 100000);
        next.record->written_at += *rc::gen::inRange<Micros>(0, 3 * kDay);
        next.record->daily_use = *rc::gen::inRange(0, 100000);
        next.record->limit = gap.past(next.value);
        records.push_back(next);
        limits.add(lsn, Reach::of(gap, next.value, *next.record), 0);
    }
    const Lsn confirmed = *rc::gen::inRange<Lsn>(1, 9);
    const Micros now = next.record->written_at + *rc::gen::inRange<Micros>(0, 9 * kDay);
    for (Evidence& last : std::span(records).subspan(confirmed - 1)) {
        last.server_start = now;
        RC_ASSERT(limits.at(confirmed).reach.at(now) <= decide(last, gap).value);
    }
}

TEST(PlainSkip, RunsEitherWayAndOverTheWholeRange) {
    EXPECT_EQ(skip_plain({-2, -1, INT32_MIN}, -5, 1), -200005);
    EXPECT_EQ(skip_plain({-1, -1, -1005}, -5, 1), -15);
    EXPECT_EQ(skip_plain({1, INT64_MIN, INT64_MAX}, -1, 1), 9999999);
    EXPECT_EQ(skip_plain({INT64_MIN, 0, INT64_MIN}, 0, 1), 0);
    EXPECT_EQ(skip_plain({-2, -1, INT32_MIN}, -5, 0), -5);
    EXPECT_EQ(move_plain({-10, -1, -100}, -1, -45), -41);
    EXPECT_EQ(move_plain({-10, -1, -100}, -1, INT64_MIN), -91);
    EXPECT_EQ(move_plain({-10, -1, -100}, -11, -1), std::nullopt);
}

TEST(DailyUse, IsTheMedianOfTheSevenDaysBefore) {
    DailyUse use;
    Micros now = kThen;
    use.add(0, now);
    for (const std::int64_t median : {0, 0, 0, 100, 100}) {
        use.add(100, now += kDay);
        EXPECT_EQ(use.median(), median);
    }
    use.add(INT64_MAX, now);
    use.add(INT64_MAX, now += kDay);
    EXPECT_EQ(use.median(), 100);
    use.add(0, now -= 500 * kDay);
    EXPECT_EQ(use.median(), 100);
    use.add(0, now + 4 * kDay);
    EXPECT_EQ(use.median(), 0);
}

TEST(LogAhead, DoublesWhileRecordsAreUsedUp) {
    LogAhead ahead;
    EXPECT_EQ(ahead.next(1000000, 10, kMaxId), 32);
    EXPECT_EQ(ahead.next(1000330, 10, kMaxId), 64);
    EXPECT_EQ(ahead.next(9000000, 10, kMaxId), 128);
    EXPECT_EQ(ahead.next(9000200, 10, kMaxId), 40);
    EXPECT_EQ(ahead.next(5, 10, 7), 7);
}

}  // namespace
}  // namespace idgen
