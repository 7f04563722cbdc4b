// The origin's decisions, against a bell whose other side the test plays.
#include <gtest/gtest.h>

#include <functional>
#include <thread>

#include "progress/preload/plea.hpp"

namespace overlap::preload {
namespace {

using namespace std::chrono_literals;
using progress::Activity;

class Doorbell : public testing::Test {
 protected:
  // Returns whether the call rang.
  bool call(
      const std::function<void()>& meanwhile = [] {}, Cause cause = Cause::one_sided) {
    const std::uint32_t before = bell.rings;
    Plea plea;
    plea.ask({&peer, &need, cause});
    const bool rang = bell.rings != before;
    meanwhile();
    plea.end();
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
  Need need = Need::likely();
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
  EXPECT_FALSE(call());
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
  need = Need::unlikely();
  for (int i = 0; i < 100; ++i) call();
  call([&] { burst(); });
  for (int i = 0; i < 100; ++i) ASSERT_FALSE(call());
}

TEST_F(Doorbell, StallsBecomeRareWhereEveryCallNeedsTheTarget) {
  need = Need::unlikely();
  int stalls = 0;
  for (int i = 0; i < 10000; ++i) {
    if (need.expected()) {
      call([&] { burst(); });
    } else {
      ++stalls;
      call([&] { stall_until_burst(); });
      ++bell.bursts;
    }
  }
  EXPECT_EQ(stalls, 5);
}

TEST_F(Doorbell, ATrustedRankIsRungAgainOnceItsThreadHasRun) {
  bell.activity = Activity::kInside + Activity::kDriving;
  for (int i = 0; i < 2000; ++i) call();
  const std::uint32_t arrivals = bell.arrivals;
  for (int i = 0; i < 100; ++i) call();
  EXPECT_EQ(bell.arrivals, arrivals);

  bell.activity = Activity::kFinished;
  burst();
  EXPECT_TRUE(call());
}

TEST_F(Doorbell, AMessageRingsOnlyARankWithWorkOutstanding) {
  EXPECT_FALSE(call([] {}, Cause::message));
  bell.busy = true;
  EXPECT_TRUE(call([] {}, Cause::message));
}

}  // namespace
}  // namespace overlap::preload
