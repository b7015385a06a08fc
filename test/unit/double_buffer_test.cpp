#include "core/segment/double_buffer.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <mutex>
#include <thread>
#include <vector>

namespace idgen {
namespace {

// One server's shared state for a tag, with an integer for its counter.
struct Tag {
    SegmentRules rules{{}, 0, 1, kMaxId, 10, 10, 0.1, 1};
    Supply supply;
    SegmentState state;
    Id counter = 0;
    Micros now = 0;
    std::mutex lock;

    Tag() { supply.resume_at(counter, 0); }

    DoubleBuffer buffer() { return {supply, state, rules}; }

    void reserve() {
        if (const auto order = buffer().order(now)) {
            if (const auto range =
                    cut_range(order->above, order->count, rules.residue, rules.max_value)) {
                counter = range->last;
                supply.note_counter(counter, 0);
                buffer().publish(*order, {*range, 0}, now);
            }
        }
    }

    Id draw(SegmentWindow& window) {
        if (const Id id = window.take(supply.cursor); id != kNoId) {
            return id;
        }
        const std::lock_guard<std::mutex> guard(lock);
        SegmentClaim claim = buffer().claim();
        for (; claim.status == SegmentClaim::kEmpty; claim = buffer().claim()) {
            reserve();
        }
        if (claim.status == SegmentClaim::kExhausted) {
            return kNoId;
        }
        if (claim.wants_next) {
            reserve();
        }
        window = claim.window;
        return claim.ids.first;
    }

    // Draws until one more range has been reserved, and gives its size.
    std::int64_t next_step(SegmentWindow& window) {
        for (const std::int64_t before = state.refills; state.refills == before;) {
            draw(window);
        }
        return state.step;
    }
};

TEST(DoubleBuffer, ReservesTheNextRangeAtThePrefetchPoint) {
    Tag tag;
    tag.rules.step = tag.rules.max_step = 100;
    tag.rules.prefetch_at = 0.25;
    SegmentWindow window;
    for (Id expected = 1; expected <= 250; ++expected) {
        ASSERT_EQ(tag.draw(window), expected);
        ASSERT_EQ(tag.counter, (expected + 75) / 100 * 100 + 100) << expected;
    }
    EXPECT_EQ(tag.state.stalls, 0);
}

TEST(DoubleBuffer, PrefetchPointIsNotMovedByRounding) {
    Tag tag;
    tag.rules.step = tag.rules.max_step = 100;
    tag.rules.prefetch_at = 0.07;  // times 100 is just above 7
    SegmentWindow window;
    while (tag.draw(window) < 7) {
        ASSERT_EQ(tag.counter, 100);
    }
    EXPECT_EQ(tag.counter, 200);
}

TEST(DoubleBuffer, StepDoublesWhileQuickAndHalvesWhileSlow) {
    Tag tag;
    tag.rules.max_step = 100;
    tag.rules.prefetch_at = 0.5;
    SegmentWindow window;
    for (const std::int64_t expected : {10, 10, 20, 40, 80, 100, 100}) {
        EXPECT_EQ(tag.next_step(window), expected);
    }
    tag.now += 20 * kMinute;
    EXPECT_EQ(tag.next_step(window), 100);
    tag.now += 31 * kMinute;
    EXPECT_EQ(tag.next_step(window), 50);
    tag.now += kDay;
    EXPECT_EQ(tag.next_step(window), 10);
}

TEST(DoubleBuffer, HandsOutTheLastIdAndThenNoMore) {
    Tag tag;
    tag.rules.start = kMaxId - 24;
    SegmentWindow window;
    for (Id left = 24; left >= 0; --left) {
        ASSERT_EQ(tag.draw(window), kMaxId - left);
    }
    EXPECT_EQ(tag.draw(window), kNoId);
}

TEST(DoubleBuffer, ALowerMaxValueAppliesToRangesInTheRing) {
    Tag tag;
    SegmentWindow window;
    EXPECT_EQ(tag.draw(window), 1);
    tag.rules.max_value = 2;
    window = {};
    EXPECT_EQ(tag.draw(window), 2);
    EXPECT_EQ(tag.draw(window), kNoId);
    tag.rules.max_value = 3;
    EXPECT_EQ(tag.draw(window), 3);
}

RC_GTEST_PROP(DoubleBuffer, AnyHistoryGivesRisingIdsOfTheResidueUnderTheCounter, ()) {
    const auto pick = [](int min, int end) {
        return *rc::gen::resize(100, rc::gen::inRange(min, end));
    };
    Tag tag;
    tag.rules.step = pick(1, 20);
    tag.rules.max_step = tag.rules.step + pick(0, 50);
    tag.rules.prefetch_at = pick(0, 11) / 10.0;
    std::array<SegmentWindow, 3> windows{};
    Id last = 0;
    for (int i = 0; i < 300; ++i) {
        Residue& residue = tag.rules.residue;
        const int action = pick(0, 30);
        if (action == 0) {
            residue.delta = pick(1, 8);
            residue.remainder = pick(0, static_cast<int>(residue.delta));
            windows = {};
        } else if (action == 1) {
            const Id past = last + pick(-5, 60);
            skip_past(tag.supply, past);
            last = std::max(last, past);
        } else if (action == 2) {
            const Range range = tag.buffer().take_range(pick(1, 30), kNoId).value_or(Range{});
            RC_ASSERT(range.first > last);
            last = range.last;
        } else {
            const Id id = tag.draw(windows.at(pick(0, 3)));
            RC_ASSERT(id > last);
            RC_ASSERT(id % residue.delta == residue.remainder);
            RC_ASSERT(id <= tag.counter);
            last = id;
        }
    }
}

TEST(DoubleBuffer, ThreadsShareOutEveryIdOnce) {
    constexpr int kThreads = 4;
    constexpr int kEach = 50000;
    Tag tag;
    tag.rules.max_step = 200;
    std::array<std::vector<Id>, kThreads> drawn;
    {
        std::vector<std::jthread> threads;
        threads.reserve(kThreads);
        for (std::vector<Id>& ids : drawn) {
            threads.emplace_back([&tag, &ids] {
                SegmentWindow window;
                while (ids.size() < kEach) {
                    ids.push_back(tag.draw(window));
                }
            });
        }
    }
    std::vector<Id> all;
    for (const std::vector<Id>& ids : drawn) {
        EXPECT_TRUE(std::is_sorted(ids.begin(), ids.end()));
        all.insert(all.end(), ids.begin(), ids.end());
    }
    std::sort(all.begin(), all.end());
    EXPECT_EQ(std::adjacent_find(all.begin(), all.end()), all.end());
    EXPECT_EQ(all.back(), kThreads * kEach);
}

}  // namespace
}  // namespace idgen
