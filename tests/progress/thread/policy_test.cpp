// The timing rules, against a clock that the test moves.
#include "progress/thread/policy.hpp"

#include <gtest/gtest.h>

#include <climits>

namespace overlap::progress {
namespace {

constexpr Clock::time_point kStart{1h};
constexpr Burst kSmallAnswer{.length = 20us, .announced = true, .worked = true};
constexpr Burst kUnannounced{.length = 20us, .worked = true};

class NapTest : public testing::Test {
 protected:
  // The thread wakes `after` its last look, or else at its deadline.
  Nap wake(Observation seen, std::optional<Duration> after = {}) {
    now_ = after ? now_ + *after : nap_.deadline;
    seen.awake = seen.burst.length + 2us;
    now_ += seen.awake;
    return nap_ = policy_.next(seen, now_);
  }
  Nap tick(Demand::Bits demand, Burst burst = {}) {
    return wake({.demand = demand, .burst = burst});
  }
  Nap event(Demand::Bits demand, Duration after, Burst burst = kSmallAnswer) {
    return wake({.source = Source::event, .demand = demand, .burst = burst}, after);
  }
  // The program posts, and the thread takes its pause.
  Nap post(Demand::Bits demand = Demand::kWork) {
    wake({.source = Source::doorbell, .demand = demand | Demand::kPosted, .calls = 1, .burst = {}},
         1ms);
    return tick(demand);
  }
  int ticks_in(Duration time, Demand::Bits demand, Burst burst = {}, std::uint32_t calls = 0) {
    int ticks = 0;
    for (const auto end = now_ + time; now_ < end; ++ticks) {
      wake({.demand = demand, .calls = calls, .burst = burst});
    }
    return ticks;
  }
  [[nodiscard]] Duration length() const { return nap_.deadline - now_; }

  NapPolicy policy_{std::nullopt, {}};
  Clock::time_point now_ = kStart;
  Nap nap_{kStart};
};

TEST_F(NapTest, IsSilentWithNothingInFlightWhateverItsTicksFind) {
  EXPECT_LE(ticks_in(10s, 0, kUnannounced, 1000), 80);
  EXPECT_FALSE(nap_.watch);
  EXPECT_NE(nap_.ring_on & Demand::kPosted, 0U);
}

TEST_F(NapTest, RanksTickAtTheSameTimeOfDay) {
  NapPolicy other{std::nullopt, 7ms};  // Its host booted 7 ms later.
  const Nap theirs = other.next({}, kStart + 333us - 7ms);
  EXPECT_EQ(tick(0).deadline, theirs.deadline + 7ms);
}

TEST_F(NapTest, TakesShortNapsAfterAPostAndThenBacksOff) {
  post();
  EXPECT_EQ(length(), NapPolicy::kFirstNap);
  EXPECT_GE(ticks_in(50ms, Demand::kWork), 45);
  ticks_in(100ms, Demand::kWork);
  EXPECT_NEAR(ticks_in(1s, Demand::kWork), 1s / NapPolicy::kWaryNap, 2);
}

TEST_F(NapTest, BacksOffFurtherBehindEventsAndTightensForWorkThatTheyMiss) {
  event(Demand::kRemoteWindow, 1ms);
  ticks_in(1s, Demand::kRemoteWindow);
  EXPECT_LE(ticks_in(1s, Demand::kRemoteWindow), 9);
  EXPECT_TRUE(nap_.watch);
  tick(Demand::kRemoteWindow, kUnannounced);
  EXPECT_GE(ticks_in(100ms, Demand::kRemoteWindow, kUnannounced), 90);
}

TEST_F(NapTest, WatchesNothingWhileTheProgramIsInsideAndAsksToBeRung) {
  wake({.demand = Demand::kRemoteWindow, .inside = true, .burst = {}});
  EXPECT_FALSE(nap_.watch);
  EXPECT_NE(nap_.ring_on & Demand::kRemoteWindow, 0U);
}

TEST_F(NapTest, AProgramThatPostsAndWaitsAtOnceRingsOnlyNowAndThen) {
  int rings = 0;
  for (const auto end = now_ + 1s; now_ < end;) {
    const bool rung = (nap_.ring_on & Demand::kPosted) != 0;
    rings += rung ? 1 : 0;
    wake({.source = rung ? Source::doorbell : Source::timer,
          .demand = rung ? Demand::kWork | Demand::kPosted : 0,
          .calls = 2,
          .burst = {}},
         rung ? std::optional{Duration{100us}} : std::nullopt);
  }
  EXPECT_GT(rings, 50);
  EXPECT_LE(rings, (1s + NapPolicy::kMostCredit) / NapPolicy::kWasteCharge + 1);
}

TEST_F(NapTest, AProgramThatComputesBehindItsWorkMayAlwaysRing) {
  for (int round = 0; round < 1000; ++round) {
    post();
    event(Demand::kWork, 1ms);
    ASSERT_NE(nap_.ring_on & Demand::kPosted, 0U) << round;
  }
}

TEST_F(NapTest, AnswersSparseRequestsByEventsAlone) {
  for (const Demand::Bits demand :
       {Demand::kRemoteWindow, Demand::kUnknown, Demand::kWork | Demand::kRemoteWindow}) {
    for (int i = 0; i < 100; ++i) ASSERT_TRUE(event(demand, 500us).watch) << demand;
  }
}

TEST_F(NapTest, PausesForALinkedProgramOnlyAsFarAsItHasSeenBulk) {
  post(Demand::kUnknown);
  event(Demand::kUnknown, 500us, {.length = 200us, .announced = true, .worked = true});
  int pauses = 0;
  for (int i = 0; i < 100; ++i) pauses += event(Demand::kUnknown, 1ms).watch ? 0 : 1;
  EXPECT_EQ(pauses, 4);
}

TEST_F(NapTest, PausesInAStreamAfterItsHandshakeButNotInACollective) {
  post();
  EXPECT_TRUE(event(Demand::kWork, 500us).watch);
  EXPECT_TRUE(event(Demand::kWork, 500us).watch);
  EXPECT_FALSE(event(Demand::kWork, 500us).watch);
  EXPECT_EQ(length(), NapPolicy::kBusyNap);
  EXPECT_TRUE(tick(Demand::kWork).watch);  // The stream has ended.

  post(Demand::kWork | Demand::kRounds);
  for (int i = 0; i < 20; ++i) ASSERT_TRUE(event(Demand::kWork | Demand::kRounds, 500us).watch);
}

TEST_F(NapTest, LetsTheRankCatchUpAfterALongBurst) {
  post();
  event(Demand::kWork, 1ms,
        {.length = 600us, .announced = true, .worked = true, .unfinished = true});
  EXPECT_TRUE(nap_.deaf);
  EXPECT_GE(length(), 600us);
}

TEST_F(NapTest, BacksOffEvenIfAnEmptyBurstTakesLong) {
  post();
  ticks_in(200ms, Demand::kWork, {.length = 900us});
  EXPECT_LE(ticks_in(1s, Demand::kWork, {.length = 900us}), 1s / NapPolicy::kWaryNap + 2);
}

TEST_F(NapTest, PollsCloselyOnAFreeCoreButNotForEver) {
  post();
  const Observation free{.demand = Demand::kWork, .core_free = true, .burst = {}};
  Observation working = free;
  working.burst = {.length = 600us, .worked = true, .unfinished = true};
  wake(working);
  EXPECT_EQ(length(), NapPolicy::kFreeNap);
  for (const auto end = now_ + 1s; now_ < end;) wake(free);
  wake(free);
  EXPECT_GT(length(), NapPolicy::kBusyNap);
}

TEST_F(NapTest, MutesADescriptorThatWakesItForNothing) {
  EXPECT_TRUE(event(Demand::kRemoteWindow, 1ms, {.length = 3us}).mute);
  EXPECT_TRUE(
      event(Demand::kRemoteWindow, 1ms, {.length = 9us, .announced = true, .stuck = true}).mute);
  EXPECT_FALSE(event(Demand::kRemoteWindow, 1ms).mute);
  // Also when it comes back at once, so that the thread pauses.
  EXPECT_TRUE(event(Demand::kRemoteWindow, 1us, {.length = 3us}).mute);
}

TEST_F(NapTest, ParksWhenStopped) {
  EXPECT_EQ(wake({.demand = Demand::kUnknown, .held = true, .burst = {}}).deadline, kNever);
  EXPECT_EQ(nap_.ring_on, Demand::kReleased);
}

TEST_F(NapTest, AnIntervalBoundsEveryNap) {
  policy_ = NapPolicy{300us, {}};
  for (const Demand::Bits demand : {0U, Demand::kWork, Demand::kWindow, Demand::kRemoteWindow}) {
    EXPECT_GE(ticks_in(30ms, demand), 95) << demand;
    EXPECT_GE(ticks_in(30ms, demand, kSmallAnswer), 90) << demand;
  }
}

class BurstTest : public testing::Test {
 protected:
  static constexpr Duration kEmpty = 100ns;
  static constexpr Duration kWorking = 20us;

  // The first `working` polls do something.
  Burst burst(int working, bool someone_waits = false, Duration empty = kEmpty,
              bool ready = false) {
    policy_.begin(now_);
    polls_ = 0;
    do {
      now_ += polls_++ < working ? kWorking : empty;
    } while (policy_.again(now_, ready, someone_waits, 0));
    return policy_.end();
  }

  BurstPolicy policy_;
  Clock::time_point now_ = kStart;
  int polls_ = 0;
};

TEST_F(BurstTest, EndsAfterARunOfQuietPolls) {
  EXPECT_FALSE(burst(0).worked);
  EXPECT_EQ(polls_, BurstPolicy::kQuietPolls);
  const Burst done = burst(3);
  EXPECT_EQ(polls_, 3 + BurstPolicy::kQuietPolls);
  EXPECT_TRUE(done.worked && !done.unfinished);
}

TEST_F(BurstTest, GivesTheCoreBackDuringEndlessWork) {
  burst(0);
  const Burst done = burst(INT_MAX);
  EXPECT_GE(done.length, BurstPolicy::kLongestBurst);
  EXPECT_LE(done.length, BurstPolicy::kLongestBurst + kWorking);
  EXPECT_TRUE(done.unfinished);
}

TEST_F(BurstTest, StaysAWhileForAWaitingRank) {
  const Duration took = burst(0, true).length;
  EXPECT_GE(took, BurstPolicy::kPatience);
  EXPECT_LE(took, BurstPolicy::kPatience + kEmpty);
}

TEST_F(BurstTest, GivesUpOnADescriptorThatStaysReady) {
  const Burst done = burst(0, false, kEmpty, true);
  EXPECT_EQ(polls_, BurstPolicy::kStuckPolls);
  EXPECT_TRUE(done.stuck && !done.worked);
}

TEST_F(BurstTest, LearnsThatEmptyPollsHaveBecomeSlow) {
  burst(0);
  for (int bursts = 0; bursts < 20; ++bursts) burst(0, false, 10us);
  EXPECT_EQ(polls_, BurstPolicy::kQuietPolls);
}

}  // namespace
}  // namespace overlap::progress
