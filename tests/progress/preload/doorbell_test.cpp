// The origin's decisions, against a bell whose other side the test plays.
#include <gtest/gtest.h>

#include <functional>
#include <thread>

#include "progress/preload/doorbell/waiter.hpp"

namespace overlap::preload {
namespace {

using namespace std::chrono_literals;
using progress::Activity;
using progress::Demand;

class Doorbell : public testing::Test {
 protected:
  // Returns whether the call rang.
  bool call(
      const std::function<void()>& meanwhile = [] {}, Cause cause = Cause::one_sided) {
    const std::uint32_t before = bell.rings;
    Waiter waiter;
    waiter.ask({&peer, &predictor, cause});
    const bool rang = bell.rings != before;
    meanwhile();
    waiter.end();
    return rang;
  }
  void burst() {
    bell.burst_end = Clock::now().time_since_epoch().count();
    bell.bursts += 2;
  }
  void stall_until_burst() {
    std::this_thread::sleep_for(1ms);
    ++bell.bursts;  // Still on when the call returns.
  }

  Bell bell{};
  Peer peer{&bell};
  Predictor predictor;
};

TEST_F(Doorbell, RingsForEveryCallThatTheThreadServes) {
  for (int i = 0; i < 1000; ++i) ASSERT_TRUE(call([&] { burst(); })) << i;
}

TEST_F(Doorbell, CountsAsWaitingOnlyDuringTheCall) {
  call([&] { EXPECT_EQ(bell.waiters, 1U); });
  EXPECT_EQ(bell.waiters, 0U);
  EXPECT_EQ(bell.arrivals, 1U);
}

TEST_F(Doorbell, LeavesAloneARankThatIsInsideMpiOrStopped) {
  bell.activity = Activity::kInside + Activity::kDriving;
  EXPECT_FALSE(call());
  bell.activity = 0;
  bell.holds = 1;
  // It stays announced, so that the rank rings itself when it starts.
  EXPECT_FALSE(call([&] { EXPECT_EQ(bell.waiters, 1U); }));
}

TEST_F(Doorbell, StopsRingingWhenCallsFinishWithoutTheTarget) {
  int rings = 0;
  for (int i = 0; i < 1000; ++i) rings += call() ? 1 : 0;
  EXPECT_EQ(rings, 3);
}

TEST_F(Doorbell, RingsAgainAfterAStall) {
  while (call()) continue;
  EXPECT_FALSE(call([&] { stall_until_burst(); }));
  ++bell.bursts;
  EXPECT_TRUE(call());
}

TEST_F(Doorbell, ABurstByChanceDoesNotStartTheRinging) {
  while (call()) continue;
  for (int i = 0; i < 100; ++i) call();
  call([&] { burst(); });
  for (int i = 0; i < 100; ++i) ASSERT_FALSE(call());
}

TEST_F(Doorbell, StallsBecomeRareWhereEveryCallNeedsTheTarget) {
  while (call()) continue;
  int stalls = 0;
  for (int i = 0; i < 10000; ++i) {
    if (predictor.expected()) {
      call([&] { burst(); });
    } else {
      ++stalls;
      call([&] { stall_until_burst(); });
      ++bell.bursts;
    }
  }
  EXPECT_EQ(stalls, 1);
}

TEST_F(Doorbell, ATrustedRankIsRungAgainOnceItsThreadHasRun) {
  bell.activity = Activity::kInside + Activity::kDriving;
  for (int i = 0; i < 2000; ++i) call();
  const std::uint32_t arrivals = bell.arrivals;
  for (int i = 0; i < 100; ++i) call();
  EXPECT_EQ(bell.arrivals, arrivals);
  EXPECT_TRUE(bell.has(Demand::kTrusted));  // So its thread wakes when it leaves MPI.

  bell.activity = Activity::kFinished;
  burst();
  EXPECT_TRUE(call());
}

TEST_F(Doorbell, AMessageRingsOnlyARankWithWorkOutstanding) {
  EXPECT_FALSE(call([] {}, Cause::message));
  bell.raise(Demand::kWork);
  EXPECT_TRUE(call([] {}, Cause::message));
}

TEST_F(Doorbell, TrustFromMessagesDoesNotSkipAOneSidedCall) {
  for (int i = 0; i < 1000; ++i) call([] {}, Cause::message);
  EXPECT_TRUE(call());
}

TEST_F(Doorbell, ASynchronousSendRingsARankThatShowsNoWork) {
  bell.activity = Activity::kInside + Activity::kDriving;
  EXPECT_TRUE(call([] {}, Cause::synchronous));
}

}  // namespace
}  // namespace overlap::preload
