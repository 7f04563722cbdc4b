#include "progress/tracking/tracker.hpp"

#include <gtest/gtest.h>

#include "progress/thread/veto.hpp"

namespace overlap::progress {
namespace {

class Tracking : public testing::Test {
 protected:
  Bell bell_{};
  Gate gate_{bell_};
  Sleeper sleeper_{gate_};
  Tracker tracker_{sleeper_, true};
};

TEST_F(Tracking, DemandLastsFromThePostToTheCompletion) {
  tracker_.add(1, {Demand::kSends});
  tracker_.add(2, {Demand::kRounds});
  EXPECT_EQ(sleeper_.demand(), Demand::kSends | Demand::kRounds);
  tracker_.complete(1, tracker_.serial());
  tracker_.complete(3, tracker_.serial());
  EXPECT_EQ(sleeper_.demand(), Demand::kRounds);
  tracker_.forget(2);
  EXPECT_EQ(sleeper_.demand(), 0U);
  EXPECT_FALSE(Tracker::flags.any_request);
}

TEST_F(Tracking, AFreedMessageCountsUntilTheThreadHasFoundNothingToDo) {
  tracker_.add(1, {Demand::kSends});
  tracker_.forget(1);
  EXPECT_EQ(sleeper_.demand(), Demand::kSends);
  sleeper_.forget_loose();
  EXPECT_EQ(sleeper_.demand(), 0U);
}

TEST_F(Tracking, APersistentRequestCountsOnlyWhileItIsStartedUnderAnyHandle) {
  tracker_.add(1, {.demand = Demand::kSends, .persistent = true});
  EXPECT_EQ(sleeper_.demand(), 0U);
  for (const Tracker::Handle handle : {1, 2}) {
    tracker_.start(1, handle);
    EXPECT_EQ(sleeper_.demand(), Demand::kSends);
    tracker_.complete(handle, tracker_.serial());
    EXPECT_EQ(sleeper_.demand(), 0U);
  }
}

TEST_F(Tracking, ALateCompletionLeavesAloneTheNextRequestWithThatHandle) {
  instance<Veto>().attach(gate_, sleeper_);
  const Tracker::Serial before = tracker_.serial();
  tracker_.add(1, {.runs_user_code = true});
  tracker_.complete(1, before);
  EXPECT_TRUE(gate_.held());
  tracker_.complete(1, tracker_.serial());
  EXPECT_FALSE(gate_.held());
}

TEST_F(Tracking, AWindowNeedsTheNetworkOnlyIfAMemberIsFar) {
  tracker_.add_window(1, false);
  EXPECT_EQ(sleeper_.demand(), 0U);
  tracker_.count_node_as_far(Tracker::kOnSockets, true);
  EXPECT_EQ(sleeper_.demand(), Demand::kAnswers);
  tracker_.count_node_as_far(Tracker::kOnSockets, false);
  tracker_.add_window(2, true);
  EXPECT_EQ(sleeper_.demand(), Demand::kAnswers);
  tracker_.remove_window(2);
  EXPECT_EQ(sleeper_.demand(), 0U);
}

}  // namespace
}  // namespace overlap::progress
