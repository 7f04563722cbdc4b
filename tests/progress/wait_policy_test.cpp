#include "progress/wait_policy.hpp"

#include <gtest/gtest.h>

#include <random>

namespace overlap::progress {
namespace {

constexpr Clock::time_point kStart{1h};

// Shows the policy one scene for long enough that it settles.
Nap settled(NapPolicy policy, const Scene& scene) {
  Nap nap{};
  for (int look = 0; look < 20; ++look) nap = policy.next(scene, kStart + look * 1s);
  return nap;
}

TEST(NapPolicy, BacksOffWhileDormantAndOnlyThen) {
  NapPolicy naps;
  const Clock::time_point now{1s};
  for (const Duration expected : {4ms, 8ms, 16ms, 16ms}) {
    EXPECT_EQ(naps.next({.dormant = true}, now).length, expected);
  }
  EXPECT_EQ(naps.next({}, now).length, 4ms);
  // Just after a kick, new work would not end the nap.
  EXPECT_EQ(naps.next({.kicked = true, .dormant = true}, now).length, 4ms);
  EXPECT_EQ(naps.next({.dormant = true}, now + 4ms).length, 4ms);
  EXPECT_EQ(settled(NapPolicy{2ms}, {.dormant = true}).length, 2ms);
}

TEST(NapPolicy, ParksWhenStopped) {
  const Nap nap = settled(NapPolicy{}, {.held = true, .wanted = true});
  EXPECT_EQ(nap.length, kForever);
  EXPECT_EQ(nap.wake_on, Gate::WakeOn::new_work);
}

TEST(NapPolicy, ParksWhileTheProgramIsBlockedInMpi) {
  const Nap nap = settled(NapPolicy{}, {.inside = true, .blocked = true, .wanted = true});
  EXPECT_EQ(nap.length, kForever);
  EXPECT_EQ(nap.wake_on, Gate::WakeOn::leaving_mpi);
}

TEST(NapPolicy, SleepsLongerWithNothingInFlight) {
  EXPECT_EQ(settled(NapPolicy{}, {.wanted = true}).length, NapPolicy::kBusyNap);
  EXPECT_EQ(settled(NapPolicy{}, {}).length, NapPolicy::kIdleNap);
}

TEST(NapPolicy, NapsGrowFromTheFirstAfterAKick) {
  NapPolicy policy;
  Duration length = policy.next({.kicked = true, .wanted = true}, kStart).length;
  EXPECT_EQ(length, NapPolicy::kFirstNap);
  while (length < NapPolicy::kBusyNap) {
    const Duration next = policy.next({.wanted = true}, kStart).length;
    ASSERT_GT(next, length);
    length = next;
  }
  EXPECT_EQ(length, NapPolicy::kBusyNap);
}

TEST(NapPolicy, ComesBackSoonToUnfinishedWork) {
  EXPECT_LT(settled(NapPolicy{}, {.wanted = true, .unfinished = true}).length, NapPolicy::kBusyNap);
}

TEST(NapPolicy, CloseStartsAreServedByATimerUntilTheyCease) {
  NapPolicy policy;
  policy.next({.kicked = true, .wanted = true}, kStart);
  const Scene between_starts{.held = true, .restarted = true, .wanted = true};
  const Nap nap = policy.next(between_starts, kStart + NapPolicy::kKickSpacing / 2);
  EXPECT_EQ(nap.wake_on, Gate::WakeOn::nothing);
  EXPECT_LE(nap.length, NapPolicy::kBusyNap);
  EXPECT_EQ(policy.next({.held = true}, kStart + NapPolicy::kKickSpacing / 2).length, kForever);
}

TEST(NapPolicy, InAnySequenceItKeepsTheLongestNapAndParksOnlyWithAWayToWake) {
  std::mt19937 random{1};
  const auto coin = [&] { return random() % 2 == 0; };
  for (const Duration longest : {Duration{1us}, Duration{300us}, Duration{10s}}) {
    NapPolicy policy{longest};
    auto now = kStart;
    for (int look = 0; look < 20'000; ++look) {
      Scene scene{.kicked = coin(), .held = coin(), .restarted = coin(), .inside = coin()};
      scene.blocked = scene.inside && coin();
      scene.wanted = coin();
      scene.unfinished = coin();
      const Nap nap = policy.next(scene, now += random() % 3000 * 1us);
      if (nap.length == kForever) {
        ASSERT_TRUE(scene.held || scene.blocked);
        ASSERT_NE(nap.wake_on, Gate::WakeOn::nothing);
      } else {
        ASSERT_GT(nap.length, 0s);
        ASSERT_LE(nap.length, longest);
      }
    }
  }
}

class BurstTest : public testing::Test {
 protected:
  static constexpr Duration kEmpty = 100ns;
  static constexpr Duration kWorking = 20us;

  // Runs a burst whose first `working` polls are slow, and returns how long it took.
  Duration burst(int working, bool someone_waits = false, Duration empty = kEmpty) {
    const auto begin = now_;
    policy_.begin(begin);
    polls_ = 0;
    do {
      now_ += polls_++ < working ? kWorking : empty;
    } while (policy_.again(now_, someone_waits));
    return now_ - begin;
  }

  BurstPolicy policy_;
  Clock::time_point now_ = kStart;
  int polls_ = 0;
};

TEST_F(BurstTest, EndsAfterARunOfQuietPolls) {
  burst(0);
  EXPECT_EQ(polls_, BurstPolicy::kQuietPolls);
  burst(3);
  EXPECT_EQ(polls_, 3 + BurstPolicy::kQuietPolls);
  EXPECT_FALSE(policy_.unfinished());
}

TEST_F(BurstTest, GivesTheCoreBackDuringEndlessWork) {
  burst(0);
  const Duration took = burst(INT_MAX);
  EXPECT_GE(took, BurstPolicy::kLongestBurst);
  EXPECT_LE(took, BurstPolicy::kLongestBurst + kWorking);
  EXPECT_TRUE(policy_.unfinished());
}

TEST_F(BurstTest, StaysAWhileForAWaitingRank) {
  const Duration took = burst(0, true);
  EXPECT_GE(took, BurstPolicy::kPatience);
  EXPECT_LE(took, BurstPolicy::kPatience + kEmpty);
}

TEST_F(BurstTest, LearnsThatEmptyPollsHaveBecomeSlow) {
  burst(0);
  for (int bursts = 0; bursts < 20; ++bursts) burst(0, false, 10us);
  EXPECT_EQ(polls_, BurstPolicy::kQuietPolls);
}

}  // namespace
}  // namespace overlap::progress
