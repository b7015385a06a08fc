#include "core/snowflake/clock_policy.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/snowflake/layout_parser.h"
#include "core/snowflake/mark.h"

namespace idgen {
namespace {

using Status = SnowflakeClaim::Status;

// One server's shared state for a generator with 16 IDs per millisecond, with an integer for its
// counter and a clock that moves only when told to.
struct Generator {
    SnowflakeRules rules{parse_layout("rollbacks=1,time=30,node=2,sequence=4,epoch=0").layout,
                         OnRollback::kOffset, 0, 10, 100};
    std::unique_ptr<Supply> supply;
    SnowflakeState state;
    NodeLease lease;
    Id counter = 0;
    int reservations = 0;
    std::atomic<Micros> now = 1000 * kSecond;
    std::mutex lock;

    explicit Generator(OnRollback policy = OnRollback::kOffset) {
        rules.on_rollback = policy;
        restart();
    }

    void restart() {
        supply = std::make_unique<Supply>();
        supply->resume_at(counter, 0);
        state = {};
    }

    void reserve(Id needed) {
        if (const auto mark = plan_mark(*supply, state, rules, needed, now)) {
            EXPECT_GE(mark->counter, counter);
            counter = mark->counter;
            ++reservations;
            supply->note_counter(mark->counter, 0);
            publish_mark(*supply, state, *mark, 0, now);
        }
    }

    SnowflakeClaim claim(std::uint64_t random = 0) {
        const std::lock_guard<std::mutex> guard(lock);
        for (;;) {
            const SnowflakeClaim result =
                ClockPolicy(*supply, state, rules, now).claim(lease, random);
            if (result.status == Status::kNeedsMark || result.wants_mark) {
                reserve(result.id);
            }
            if (result.status != Status::kNeedsMark) {
                return result;
            }
        }
    }

    // kNoId if the caller would have to wait or fail.
    Id draw(SnowflakeWindow& window, std::uint64_t random = 0) {
        if (const Id id = window.take(supply->cursor, now); id != kNoId) {
            return id;
        }
        const SnowflakeClaim result = claim(random);
        window = result.window;
        return result.status == Status::kClaimed ? result.id : kNoId;
    }

    Parts next() {
        const SnowflakeClaim result = claim();
        EXPECT_EQ(result.status, Status::kClaimed);
        return rules.layout.decode(result.id);
    }

    int drain() {
        int count = 0;
        while (claim().status == Status::kClaimed) {
            ++count;
        }
        return count;
    }

    void advance(Id past) {
        ClockPolicy(*supply, state, rules, now).skip_past(past);
        if (past > supply->reserved) {
            reserve(past);
        }
    }

    [[nodiscard]] Tick clock() const { return rules.layout.tick_at(now); }
};

TEST(ClockPolicy, BorrowsUpToMaxDriftAndThenWaits) {
    Generator generator(OnRollback::kError);
    EXPECT_EQ(generator.drain(), 11 * 16);
    EXPECT_EQ(generator.claim().status, Status::kDrifted);
    EXPECT_EQ(generator.claim().time, generator.now + kMillisecond);
    generator.now += 3 * kMillisecond;
    EXPECT_EQ(generator.drain(), 3 * 16);
    EXPECT_EQ(generator.state.rollbacks, 0);
}

TEST(ClockPolicy, OffsetKeepsTheFullRateAndThenShrinks) {
    Generator generator;
    generator.drain();
    generator.now -= kSecond;
    generator.drain();
    for (int i = 0; i < 50; ++i) {
        generator.now += kMillisecond;
        ASSERT_EQ(generator.drain(), 16);
    }
    EXPECT_EQ(generator.state.rollbacks, 1);
    generator.now += 2 * kSecond;
    EXPECT_EQ(generator.next().tick, generator.clock());
    EXPECT_EQ(generator.drain(), 11 * 16 - 1);
}

TEST(ClockPolicy, WaitAndErrorRefuseUntilTheClockCatchesUp) {
    for (const OnRollback policy : {OnRollback::kWait, OnRollback::kError}) {
        Generator generator(policy);
        const Micros then = generator.now;
        generator.next();
        generator.now = then - kMillisecond;
        EXPECT_EQ(generator.claim().status, Status::kClockBehind);
        EXPECT_EQ(generator.claim().time, then);
        generator.now = then;
        EXPECT_EQ(generator.next().sequence, 1);
        EXPECT_EQ(generator.state.rollbacks, 1);
    }
}

TEST(ClockPolicy, TagUsesTheTrueTimeUntilItsFieldIsFull) {
    Generator generator(OnRollback::kTag);
    generator.next();
    generator.now -= kSecond;
    const Parts tagged = generator.next();
    EXPECT_EQ(tagged, (Parts{1, generator.clock(), 0, 0}));
    generator.now -= kSecond;
    EXPECT_EQ(generator.next(), (Parts{1, tagged.tick, 0, 1}));
}

TEST(ClockPolicy, NoNumberOfRestartsIsARollback) {
    Generator generator(OnRollback::kError);
    for (int i = 0; i < 100; ++i) {
        ASSERT_GT(generator.drain(), 0);
        generator.restart();
    }
}

TEST(ClockPolicy, AStepWhileDownIsARollback) {
    Generator generator(OnRollback::kError);
    generator.next();
    generator.restart();
    generator.now -= kSecond;
    EXPECT_EQ(generator.claim().status, Status::kClockBehind);
    generator.now += kSecond;
    EXPECT_EQ(generator.claim().status, Status::kClaimed);
}

TEST(ClockPolicy, AnAdvanceIsAnOffsetAlsoAfterARestart) {
    Generator generator(OnRollback::kError);
    const Id past = generator.rules.layout.compose({0, generator.clock() + 500000, 3, 5});
    generator.advance(past);
    generator.restart();
    EXPECT_GT(generator.claim().id, past);
    generator.restart();
    EXPECT_GE(generator.drain(), 10 * 16);
}

TEST(ClockPolicy, ALowerMaxDriftDoesNotMakeCallersWaitForWhatWasBorrowed) {
    Generator generator;
    generator.rules.max_drift = 1000;
    generator.drain();
    generator.rules.max_drift = 0;
    generator.now += kMillisecond;
    EXPECT_GE(generator.drain(), 16);
}

TEST(ClockPolicy, AnAcceptedLeadIsNoRollbackAfterARestart) {
    Generator stepped;
    stepped.next();
    stepped.now -= kMinute;
    Generator altered;
    altered.rules.max_drift = 1000;
    altered.drain();
    altered.rules.max_drift = 1;
    altered.now += kMillisecond;
    for (Generator* generator : {&stepped, &altered}) {
        generator->next();
        generator->rules.on_rollback = OnRollback::kError;
        generator->restart();
        EXPECT_EQ(generator->claim().status, Status::kClaimed);
    }
}

TEST(ClockPolicy, StaysWithinItsLease) {
    Generator generator(OnRollback::kTag);
    generator.lease = {2, generator.now + kSecond, generator.now + kSecond + 3 * kMillisecond};
    EXPECT_EQ(generator.next().tick, generator.clock() + 1001);
    generator.now -= kSecond;
    EXPECT_EQ(generator.next(), (Parts{1, generator.clock() + 2001, 2, 0}));
    EXPECT_EQ(generator.drain(), 2 * 16 - 1);
    EXPECT_EQ(generator.claim().status, Status::kNeedsLease);
}

TEST(ClockPolicy, FailsWhenTheTimeFieldRunsOut) {
    Generator generator;
    generator.now = generator.rules.layout.expiry() - 1;
    EXPECT_EQ(generator.drain(), 16);
    EXPECT_EQ(generator.claim().status, Status::kExpired);
    generator.restart();
    EXPECT_EQ(generator.claim().status, Status::kExpired);
}

TEST(ClockPolicy, CachedUsesATickUntilItIsTooOld) {
    Generator generator;
    generator.rules.ring_size = 8;
    generator.rules.refresh_after = 20 * kMillisecond;
    const Tick first = generator.next().tick;
    generator.now += 21 * kMillisecond - 1;
    EXPECT_EQ(generator.next().tick, first);
    generator.now += 1;
    EXPECT_EQ(generator.next().tick, first + 21);
}

TEST(ClockPolicy, CachedRingIsRefilledBelowItsThreshold) {
    Generator generator;
    generator.rules.ring_size = 8;
    generator.rules.refill_below = 0.25;
    generator.rules.reserve_ahead = 0;
    generator.rules.max_drift = 1000;
    generator.next();
    for (Tick fill = 8; fill >= 2; --fill) {
        EXPECT_EQ(ring_fill(*generator.supply, generator.rules, generator.now), fill);
        EXPECT_EQ(generator.reservations, 1);
        for (int i = 0; i < 16; ++i) {
            generator.next();
        }
    }
    EXPECT_EQ(generator.reservations, 2);
    EXPECT_EQ(ring_fill(*generator.supply, generator.rules, generator.now), 8);
}

RC_GTEST_PROP(ClockPolicy, AnySeriesOfReadingsGivesRisingIdsUnderTheCounter, ()) {
    const auto pick = [](int min, int end) {
        return *rc::gen::resize(100, rc::gen::inRange(min, end));
    };
    for (const OnRollback policy :
         {OnRollback::kOffset, OnRollback::kWait, OnRollback::kTag, OnRollback::kError}) {
        Generator generator(policy);
        SnowflakeRules& rules = generator.rules;
        rules.layout =
            parse_layout(*rc::gen::element<std::string_view>(
                             "rollbacks=2,time=30,node=2,sequence=3,epoch=0",
                             "rollbacks=1,time=30,sequence=3,node=2,epoch=0",
                             "rollbacks=1,time=30,datacenter=1,sequence=1,worker=1,epoch=0"))
                .layout;
        rules.spread = true;
        rules.max_drift = pick(0, 5);
        rules.reserve_ahead = pick(0, 40);
        rules.ring_size = pick(0, 3);
        rules.refresh_after = rules.ring_size * kMillisecond;
        std::array<SnowflakeWindow, 4> windows{};  // one connection for each node number
        Id last = 0;
        for (int i = 0; i < 300; ++i) {
            const int action = pick(0, 40);
            if (action == 0) {
                generator.restart();
                windows = {};
            } else if (action == 1) {
                last += pick(0, 5000);
                generator.advance(last);
            } else if (action < 12) {
                generator.now += action == 2 ? pick(-200000, 200000) : pick(-1000, 4000);
            } else {
                generator.lease.number = action < 36 ? 1 : pick(0, 4);
                const Id id = generator.draw(windows.at(generator.lease.number), pick(0, 256));
                if (id != kNoId) {
                    RC_ASSERT(id > last);
                    RC_ASSERT(id <= generator.counter);
                    RC_ASSERT(rules.layout.decode(id).node == generator.lease.number);
                    last = id;
                }
            }
        }
    }
}

TEST(ClockPolicy, ThreadsNeverShareAnIdNorSeeARollback) {
    constexpr int kThreads = 4;
    constexpr std::size_t kEach = 30000;
    Generator generator(OnRollback::kError);
    std::array<std::vector<Id>, kThreads> drawn;
    {
        std::vector<std::jthread> threads;
        threads.reserve(kThreads);
        for (std::vector<Id>& ids : drawn) {
            threads.emplace_back([&generator, &ids] {
                for (SnowflakeWindow window; ids.size() < kEach; generator.now += 50) {
                    if (const Id id = generator.draw(window); id != kNoId) {
                        ids.push_back(id);
                    }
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
    EXPECT_EQ(generator.state.rollbacks, 0);
}

}  // namespace
}  // namespace idgen
