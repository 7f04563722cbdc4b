// A waiting rank's decisions, on a simulated clock, against bells whose other side the test plays.
#include "progress/node/doorbell.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <vector>

namespace overlap::progress {
namespace {

class Doorbell : public testing::Test {
 protected:
  static constexpr std::size_t kPeers = 100;

  struct Rings {
    std::vector<Duration> after;  // The wait's beginning.
    std::vector<std::size_t> peers;
  };

  Doorbell() {
    for (std::size_t i = 0; i < kPeers; ++i) {
      peers_[i].bell = &bells_[i];
      bells_[i].help = Help::ring;
      bells_[i].sleeps_on_futex = true;
      bells_[i].callers[0].call = Call{}.entered(Role::partner).word;
    }
    is_absent(0);
  }
  void is_absent(std::size_t peer) { bells_[peer].callers[0].call = 0; }

  // It names peer 0. `answer` plays a thread that is rung, and says whether the wait is then over.
  Rings wait(Role role, Duration length, const std::function<bool(Bell&)>& answer = {}) {
    Rings rings;
    Peer* const named[]{peers_.data()};
    call_ = call_.entered(role);
    bool is_over = false;
    for (Duration waited{}; waited < length && !is_over; waited += 2us, now_ += 2us) {
      if (polls_meanwhile_) bells_[0].callers[0].polled_at = now_;
      if (others_lend_) bells_[0].lent_at = now_;
      if (!waiter_.is_due(call_, now_)) continue;
      unserved_ = waiter_.look(named, peers_, now_, true);
      for (std::size_t i = 0; i < kPeers; ++i) {
        if (bells_[i].knock.exchange(Bell::kNoKnock) == Bell::kNoKnock) continue;
        rings.after.push_back(waited);
        rings.peers.push_back(i);
        is_over = answer && answer(bells_[i]);
      }
    }
    call_ = call_.left(role);
    if (!is_over) bump(bells_[0].callers[0].call, 1UL << Call::kOthers);  // It has come back.
    waiter_.end();
    return rings;
  }
  static bool serves(Bell& bell) { return ++bell.worked, true; }

  std::vector<Bell> bells_{kPeers};
  std::vector<Peer> peers_{kPeers};
  Waiter waiter_;
  Call call_{};
  Time now_{1h};
  bool polls_meanwhile_ = false, others_lend_ = false;
  Peer* unserved_ = nullptr;
};

TEST_F(Doorbell, RingsAnAbsentRankWithinMicrosecondsForAnyWait) {
  for (const Role role : {Role::test, Role::access, Role::target, Role::partner, Role::everyone}) {
    EXPECT_LE(wait(role, 1ms, serves).after.at(0), 10us);
  }
}

TEST_F(Doorbell, LeavesAloneARankThatIsInsideMpiOrPollsOrIsStopped) {
  polls_meanwhile_ = true;
  EXPECT_TRUE(wait(Role::target, 1ms).after.empty());
  polls_meanwhile_ = false;
  bells_[0].holds = 1;
  EXPECT_TRUE(wait(Role::target, 1ms).after.empty());
  bells_[0].holds = 0;
  bells_[0].callers[0].call = Call{}.entered(Role::local).word;
  EXPECT_TRUE(wait(Role::target, 1ms).after.empty());
}

TEST_F(Doorbell, TellsOfAnAbsentRankThatHasNoThread) {
  bells_[0].help = Help::none;
  wait(Role::target, 6us);
  EXPECT_EQ(unserved_, peers_.data());
}

TEST_F(Doorbell, StopsRingingARankThatIsOnlyLateButNotForAnotherKindOfWait) {
  for (int step = 0; step < 5; ++step) wait(Role::partner, 30us);
  EXPECT_TRUE(wait(Role::partner, 30us).after.empty());
  EXPECT_LE(wait(Role::target, 1ms, serves).after.at(0), 10us);
  EXPECT_LE(wait(Role::partner, 1ms, serves).after.at(0), 80us);
  EXPECT_LE(wait(Role::partner, 1ms, serves).after.at(0), 10us);
}

TEST_F(Doorbell, GoesOnAtOnceWhileRingsFindWorkAndThinsOutWhenTheyDoNot) {
  const auto works = [](Bell& bell) { return ++bell.worked, false; };
  EXPECT_GT(wait(Role::partner, 1ms, works).after.size(), 100U);
  EXPECT_LT(wait(Role::partner, 10ms).after.size(), 60U);
}

TEST_F(Doorbell, LeavesALongWaitToTheLoansOfOtherRanks) {
  others_lend_ = true;
  EXPECT_TRUE(wait(Role::partner, 10ms).after.empty());
}

TEST_F(Doorbell, RingsThatCostThePeerAreLaterAndFarRarer) {
  bells_[0].help = Help::at_a_cost;
  const Rings rings = wait(Role::target, 100ms);
  EXPECT_GE(rings.after.at(0), 30us);
  EXPECT_LT(rings.after.size(), 35U);
  bells_[0].deaf_until = now_ + 20ms;
  EXPECT_TRUE(wait(Role::target, 10ms).after.empty());
}

TEST_F(Doorbell, FallsBackToARingWhereTheThreadCannotBeMoved) {
  bells_[0].help = Help::lend;  // Its PID namespace is unknown.
  EXPECT_GE(wait(Role::target, 1ms, serves).after.at(0), 30us);
  EXPECT_TRUE(peers_[0].refuses_loans);
}

TEST_F(Doorbell, ReachesEveryAbsentRankButTheNamedOneFirst) {
  for (std::size_t i = 0; i < kPeers; ++i) is_absent(i);
  const Rings rings = wait(Role::partner, 40ms);
  EXPECT_EQ(rings.peers.at(0), 0U);
  for (std::size_t i = 0; i < kPeers; ++i) EXPECT_GT(std::ranges::count(rings.peers, i), 0) << i;
}

}  // namespace
}  // namespace overlap::progress
