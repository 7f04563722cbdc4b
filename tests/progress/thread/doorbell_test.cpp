// A blocked rank's decisions, against a bell whose other side the test plays.
#include "progress/node/doorbell.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace overlap::progress {
namespace {

using namespace std::chrono_literals;

class Doorbell : public testing::Test {
 protected:
  static constexpr Duration kCost = 20us;

  // Returns how long the call had been blocked at its first knock, if there was one.
  std::optional<Duration> wait(Need need, Duration length, const std::function<void()>& peer = {}) {
    ++bell_.turns;
    Waiter waiter;
    const std::uint32_t before = bell_.knocks;
    std::optional<Duration> knocked_after;
    for (Duration waited{}; waited < length; waited += 1us, now_ += 1us) {
      if (peer) peer();
      if (waiter.due(now_, kCost)) waiter.look(peer_, need, kCost);
      if (!knocked_after && bell_.knocks != before) knocked_after = waited;
    }
    return knocked_after;
  }

  Bell bell_{};
  Peer peer_{&bell_};
  Clock::time_point now_{1h};
};

TEST_F(Doorbell, AWaitThatEndsSoonerThanAWakeupNeverKnocks) {
  bell_.demand = Demand::kRequests;
  EXPECT_FALSE(wait(Need::one_sided, kCost));
  EXPECT_FALSE(wait(Need::message, 10 * kCost));
}

TEST_F(Doorbell, AShortWaitDoesNotTouchThePeersBell) {
  wait(Need::one_sided, kCost / 4);
  EXPECT_NE(peer_.seen_turns, bell_.turns);
}

TEST_F(Doorbell, ALongWaitKnocksAndCountsAsOneAccess) {
  EXPECT_LT(wait(Need::one_sided, 10ms).value(), 3 * kCost);
  EXPECT_EQ(bell_.accesses, 1U);
}

TEST_F(Doorbell, AnAccessDoesNotWaitForARankThatIsKnownToStayAway) {
  bell_.demand = Demand::kRequests;
  ASSERT_TRUE(wait(Need::one_sided, 1ms));
  bell_.stays_away = true;
  EXPECT_TRUE(wait(Need::one_sided, kCost));
  EXPECT_FALSE(wait(Need::message, 10 * kCost));
}

TEST_F(Doorbell, AMessageKnocksOnlyIfThePeerHasRequests) {
  EXPECT_FALSE(wait(Need::message, 10ms));
  EXPECT_TRUE(wait(Need::synchronous, 10ms));
  bell_.demand = Demand::kRequests;
  EXPECT_TRUE(wait(Need::message, 10ms));
}

TEST_F(Doorbell, LeavesAloneARankThatIsInsideMpiOrPollsOrIsStopped) {
  EXPECT_FALSE(wait(Need::one_sided, 10ms, [&] { ++bell_.turns; }));
  bell_.calls = Bell::kInside;
  EXPECT_FALSE(wait(Need::one_sided, 10ms));
  bell_.calls = 0;
  bell_.holds = 1;
  EXPECT_FALSE(wait(Need::one_sided, 10ms));
}

TEST_F(Doorbell, LooksThinOutInALongWait) {
  wait(Need::one_sided, 100ms);
  EXPECT_LT(bell_.knocks, 100U);
}

TEST_F(Doorbell, TimeThatSeveralRanksWaitedCountsOnce) {
  bell_.add_unserved(now_, now_ + 10ms);
  bell_.add_unserved(now_ + 2ms, now_ + 8ms);
  bell_.add_unserved(now_ + 5ms, now_ + 12ms);
  bell_.add_unserved(now_ + 20ms, now_ + 21ms);
  EXPECT_EQ(Duration{bell_.unserved.load()}, 13ms);
}

}  // namespace
}  // namespace overlap::progress
