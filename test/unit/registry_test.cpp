#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <string>
#include <thread>
#include <vector>

#include "core/registry/address.h"
#include "core/registry/choice.h"
#include "core/registry/published.h"

namespace idgen::registry {
namespace {

using enum Assignment;

constexpr Micros kNow = 1767225600 * kSecond;

NodeName named(std::string_view text) {
    return NodeName::from(text).value_or(NodeName{});
}

Entry entry(std::int64_t number, const char* name, Assignment assignment, bool is_live = false,
            Micros horizon = kNow) {
    return {number,
            {named(name), assignment, 100 + number, 200 + number, kNow, 0, horizon},
            1,
            kNow,
            is_live};
}

using Answer = std::pair<Choice::Kind, std::int64_t>;

Answer choose(const std::vector<Entry>& entries, const Applicant& applicant,
              std::optional<std::int64_t> held = {}) {
    const Choice choice = choose_number(entries, applicant, held);
    return {choice.kind, choice.number};
}

Applicant me(Assignment assignment, NumberRange range = {0, 3}) {
    return {named("me"), assignment, range, 1, 2};
}

TEST(NodeNames, HaveUpTo128CharactersAndNoControls) {
    std::string longest;
    for (int i = 0; i < 128; ++i) {
        longest += "\U0001F600";
    }
    EXPECT_EQ(named(longest).c_str(), longest);
    for (const std::string& bad : {std::string(), longest + "x", std::string(129, 'x'),
                                   std::string("a\nhorizon=0"), std::string(9999, '\x80')}) {
        EXPECT_FALSE(NodeName::from(bad));
    }
    const LocalRecord local{
        kMaxNumber,
        INT64_MIN,
        {named(longest), kSticky, INT64_MIN, INT64_MIN, kLatestTime, kLatestTime, kLatestTime}};
    RecordText text;
    EXPECT_EQ(parse_local_record(format_local_record(local, text)), local);
}

TEST(Records, KeepTheirFormat) {
    const std::string stored =
        "format=1\nname=db=1\nassignment=disposable\nholder=-1\nplace=2\nlast_report=3\n"
        "steady_since=4\nhorizon=55\n";
    const NodeRecord record{named("db=1"), kDisposable, -1, 2, 3, 4, 55};
    RecordText text;
    EXPECT_EQ(format_record(record, text), stored);
    EXPECT_EQ(parse_record(stored), record);
    EXPECT_EQ(parse_record(stored + "later=1\n"), record);
    EXPECT_EQ(parse_record("format=2" + stored.substr(8)).assignment, kUnknown);
    for (std::size_t length = 0; length < stored.size(); ++length) {
        EXPECT_EQ(parse_record(stored.substr(0, length)).assignment, kUnknown);
    }
}

TEST(NumberRanges, AreOneNumberOrTwo) {
    EXPECT_EQ(parse_number_range("0-1023"), (NumberRange{0, 1023}));
    EXPECT_EQ(parse_number_range(" 5 - 2147483647 "), (NumberRange{5, kMaxNumber}));
    EXPECT_EQ(parse_number_range("7"), (NumberRange{7, 7}));
    for (const char* bad : {"", "-", "-1", "1-", "2-1", "1--2", "1-2-3", "0-2147483648", "1,2"}) {
        EXPECT_FALSE(parse_number_range(bad)) << bad;
    }
}

TEST(ClusterAddresses, NeedHostsWithPortsAndAPath) {
    const auto address = parse_cluster_address("zookeeper://", "zookeeper://a:1,[::1]:2181/x/y.z/")
                             .value_or(ClusterAddress{});
    EXPECT_EQ(address.hosts, "a:1,[::1]:2181");
    EXPECT_EQ(address.path, "/x/y.z");
    for (const char* bad : {"", "/x", "a:1", "a:1/", "a/x", "a:0/x", "a:65536/x", "a:1,/x", ":1/x",
                            "u:p@a:1/x", "a:1/x//y", "a:1/..", "a:1/x?y", "[::1:1/x", "[]:1/x"}) {
        EXPECT_FALSE(parse_cluster_address("zookeeper://", std::string("zookeeper://") + bad))
            << bad;
    }
}

TEST(ClusterAddresses, LoseTheBracketsOfIPv6) {
    EXPECT_EQ(split_host_and_port("[::1]:02181").host, "::1");
    EXPECT_EQ(split_host_and_port("[::1]:02181").port, 2181);
}

TEST(Choices, PreferUnusedNumbersAndThenTheLowestHorizon) {
    std::vector<Entry> entries = {entry(0, "a", kReleased), entry(1, "b", kUnknown, false, 0),
                                  entry(3, "c", kDisposable, false, kNow - 1)};
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kTake, 2));
    entries.insert(entries.begin() + 2, entry(2, "d", kSticky, false, 0));
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kTake, 3));
    entries[3].is_live = true;
    EXPECT_EQ(choose(entries, me(kDisposable)), Answer(Choice::kTake, 0));
    EXPECT_EQ(choose(entries, me(kDisposable, {1, 3})).first, Choice::kNoneFree);
}

TEST(Choices, LetAStickyNameKeepItsNumber) {
    std::vector<Entry> entries = {entry(2, "me", kSticky)};
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kTake, 2));
    EXPECT_EQ(choose(entries, me(kSticky, {0, 1})), Answer(Choice::kOutOfRange, 2));
    EXPECT_EQ(choose(entries, me(kDisposable)), Answer(Choice::kTake, 0));
    entries[0].is_live = true;
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kNameInUse, 2));
    entries[0].record.place = me(kSticky).place;
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kTake, 2));
    entries[0].record.holder = me(kSticky).holder;
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kKeep, 2));

    // A server with the same name took another number at the same moment.
    entries.push_back(entry(3, "me", kSticky, true));
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kKeep, 2));
    entries.insert(entries.begin(), entry(1, "me", kSticky, true));
    EXPECT_EQ(choose(entries, me(kSticky)), Answer(Choice::kNameInUse, 1));
}

TEST(Choices, RestoreARecordThatTheRegistryLost) {
    EXPECT_EQ(choose({}, me(kSticky), 3), Answer(Choice::kTake, 3));
    EXPECT_EQ(choose({entry(3, "a", kSticky)}, me(kSticky), 3), Answer(Choice::kTake, 0));
}

RC_GTEST_PROP(Choices, NeverTakeWhatAnotherMayBeUsing, (bool is_sticky)) {
    std::vector<Entry> entries;
    for (int number = 0; number < 6; ++number) {
        if (*rc::gen::inRange(0, 8) != 0) {
            entries.push_back(entry(number, *rc::gen::arbitrary<bool>() ? "me" : "other",
                                    *rc::gen::element(kSticky, kDisposable, kReleased, kUnknown),
                                    *rc::gen::arbitrary<bool>()));
        }
    }
    const Applicant applicant = me(is_sticky ? kSticky : kDisposable, {1, 4});
    const Choice choice = choose_number(entries, applicant, std::nullopt);
    if (choice.is_granted()) {
        RC_ASSERT(applicant.range.contains(choice.number));
        RC_ASSERT(choice.entry == find_entry(entries, choice.number));
    }
    if (choice.is_granted() && choice.entry != nullptr) {
        const NodeRecord& record = choice.entry->record;
        const bool is_own = is_sticky && record.assignment == kSticky && record.name == named("me");
        RC_ASSERT(record.assignment == kReleased ||
                  (!choice.entry->is_live && (is_own || record.assignment == kDisposable)));
    }
}

TEST(Releases, CoverWhatAStickyHolderMayHaveDrawnSince) {
    EXPECT_EQ(released(entry(0, "a", kSticky), kNow + kDay).horizon, kNow + kDay + kHorizonLead);
    EXPECT_EQ(released(entry(0, "a", kSticky, false, kNow + kDay), kNow).horizon, kNow + kDay);
    EXPECT_EQ(released(entry(0, "a", kDisposable), kNow + kDay).horizon, kNow);
}

TEST(Holders, KnowFromTheirOwnRecordThatTheNumberIsGone) {
    const auto is_running = [](const Entry& record) {
        return is_taken_from({&record, 1}, me(kSticky), 0);
    };
    EXPECT_TRUE(is_running(entry(0, "other", kSticky)));
    EXPECT_TRUE(is_running(entry(0, "me", kSticky, true)));
    EXPECT_TRUE(is_running(entry(0, "me", kReleased)));
    EXPECT_FALSE(is_running(entry(0, "me", kSticky)));
    EXPECT_FALSE(is_running(entry(1, "other", kSticky)));
}

TEST(Horizons, LeadTheClockAndGrowWithThePaceOfBorrowing) {
    HorizonPlanner planner;
    Micros horizon = planner.plan(kNow, 0);
    EXPECT_EQ(horizon, kNow + kHorizonLead);
    int reports = 0;
    for (; horizon < kNow + kDay; ++reports) {
        const Micros needed = horizon;
        horizon = planner.plan(kNow, needed);
        ASSERT_GT(horizon, needed);
    }
    EXPECT_LT(reports, 160);
    const Micros needed = horizon;
    planner.plan(kNow, needed);
    EXPECT_EQ(planner.plan(kNow + kReportInterval, needed), needed + 2 * kSecond);
}

TEST(PublishedValues, AreNeverSeenHalfWritten) {
    using Value = std::array<int, 33>;
    constexpr int kLast = 20000;
    Published<Value> published;
    const std::jthread writer([&] {
        for (int i = 1; i <= kLast; ++i) {
            Value value;
            value.fill(i);
            published.store(value);
        }
    });
    for (int seen = 0; seen < kLast;) {
        const Value value = published.load();
        ASSERT_GE(value[0], seen);
        seen = value[0];
        ASSERT_EQ(std::count(value.begin(), value.end(), seen), 33);
    }
}

}  // namespace
}  // namespace idgen::registry
