#include <gtest/gtest.h>

#include <vector>

#include "core/registry/clock_check.h"

namespace idgen::registry {
namespace {

using enum ClockResult::Kind;

constexpr Micros kStart = 1767225600 * kSecond;
constexpr Micros kSkew = 5 * kSecond;
constexpr Micros kHour = 60 * kMinute;

// The registry's clock is a day off, which must not matter.
class Clocks : public testing::Test {
  protected:
    [[nodiscard]] Micros registry_now() const { return kStart + elapsed - kDay; }

    // A peer whose clock is off by `error`, and which last reported two seconds ago.
    [[nodiscard]] Entry peer(Micros error, Micros steady_since = 0) const {
        Entry entry{1, {}, 1, registry_now() - 2 * kSecond, true};
        entry.record.assignment = Assignment::kSticky;
        entry.record.place = 1;
        entry.record.last_report = kStart + elapsed - 2 * kSecond + error;
        entry.record.steady_since = steady_since;
        return entry;
    }

    ClockResult::Kind online(const std::vector<Entry>& entries) {
        std::vector<Micros> scratch(entries.size());
        const Peers peers{entries, scratch, registry_now()};
        return check(&peers);
    }

    ClockResult::Kind check(const Peers* peers = nullptr) {
        result =
            clock_check.check({kStart + elapsed + own_error, elapsed}, kSkew, last_report, peers);
        return result.kind;
    }

    ClockCheck clock_check;
    ClockResult result;
    Micros elapsed = 0;
    Micros own_error = 0;
    std::optional<Micros> last_report;
};

TEST_F(Clocks, MustReachTheirOwnReportOnlyAtStart) {
    last_report = kStart + kSkew + 1;
    EXPECT_EQ(online({}), kBehindOwnReport);
    EXPECT_EQ(result.expected, last_report);
    elapsed += 1;
    EXPECT_EQ(check(), kNearlyAtOwnReport);
    elapsed += kSkew;
    EXPECT_EQ(check(), kPass);
    own_error = -kHour;
    EXPECT_EQ(online({}), kPass);
}

TEST_F(Clocks, AreComparedWithAgedReports) {
    EXPECT_EQ(online({peer(kSkew + 1)}), kDisagrees);
    EXPECT_EQ(result.expected, kStart + kSkew + 1);
    EXPECT_EQ(online({peer(-kSkew - 1)}), kDisagrees);
    EXPECT_EQ(online({peer(-kSkew)}), kPass);
    EXPECT_EQ(online({peer(kSecond)}), kPass);
    EXPECT_EQ(result.tolerance, kSkew - kSecond);
}

TEST_F(Clocks, FollowTheMedian) {
    EXPECT_EQ(online({peer(kHour), peer(0), peer(kHour)}), kDisagrees);
    EXPECT_EQ(online({peer(kHour), peer(-kHour)}), kDisagrees);
    EXPECT_EQ(online({peer(kDay), peer(0)}), kPass);
    clock_check = {};
    EXPECT_EQ(online({peer(kDay), peer(-kHour), peer(0)}), kPass);
}

TEST_F(Clocks, IgnoreTheDeadTheSilentAndThemselves) {
    std::vector<Entry> entries(3, peer(kHour));
    entries[0].is_live = false;
    entries[1].written_at -= kSessionTimeout;
    entries[2].record.place = 0;
    EXPECT_EQ(online(entries), kPass);
    EXPECT_FALSE(result.expected);
}

TEST_F(Clocks, WinATieBySeniorityUntilTheyStep) {
    ASSERT_EQ(online({}), kPass);
    const Micros later = clock_check.steady_since() + 1;
    for (int i = 0; i < 3; ++i, elapsed += kMinute) {
        EXPECT_EQ(online({peer(kHour, later)}), kPass);
    }
    own_error = -kSecond;
    EXPECT_EQ(online({peer(kHour, later)}), kDisagrees);
}

TEST_F(Clocks, ThatDriftAreOutvotedAfterTwoMoreReports) {
    ASSERT_EQ(online({}), kPass);
    const Micros later = clock_check.steady_since() + 1;
    const auto outvoted = [&] { return online({peer(2 * kSkew, later), peer(2 * kSkew, later)}); };
    EXPECT_EQ(outvoted(), kPass);
    elapsed += 2 * kReportInterval + 1;
    EXPECT_EQ(outvoted(), kDisagrees);
    EXPECT_EQ(outvoted(), kDisagrees);
}

TEST_F(Clocks, RememberTheirPeersThroughAnOutageButNotOnceTheyAreGone) {
    ASSERT_EQ(online({peer(0)}), kPass);
    elapsed += kDay;
    own_error = kHour;
    EXPECT_EQ(check(), kDisagrees);
    EXPECT_EQ(result.expected, kStart + kDay);
    own_error = 0;
    EXPECT_EQ(check(), kPass);
    own_error = kHour;
    EXPECT_EQ(online({}), kDisagrees);
    elapsed += kSessionTimeout + 1;
    EXPECT_EQ(online({}), kPass);
}

}  // namespace
}  // namespace idgen::registry
