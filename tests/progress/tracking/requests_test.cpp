#include "progress/tracking/requests.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace overlap::progress {
namespace {

TEST(Requests, CountsAgreeWithASetThroughGrowthAndRemoval) {
  Requests requests;
  std::set<Requests::Handle> active;
  std::minstd_rand random{1};
  for (int step = 0; step < 20'000; ++step) {
    const Requests::Handle handle = 64 * (1 + random() % 300);
    if (active.insert(handle).second) {
      requests.add(handle, {.remote = true});
    } else {
      requests.complete(handle, requests.serial());
      active.erase(handle);
    }
    ASSERT_EQ(requests.counts().active, std::ssize(active));
    ASSERT_EQ(requests.counts().remote, std::ssize(active));
  }
}

TEST(Requests, APersistentOneCountsOnlyWhileStarted) {
  Requests requests;
  Peer peer;
  requests.add(1, {.peer = &peer, .persistent = true});
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(requests.counts().active + peer.requests[0], 0);
    requests.start(1);
    EXPECT_EQ(requests.counts().active + peer.requests[0], 2);
    requests.complete(1, requests.serial());
  }
  EXPECT_FALSE(requests.forget(1));
  EXPECT_TRUE(requests.empty());
}

TEST(Requests, ALateCompletionLeavesTheHandlesNextOwnerAlone) {
  Requests requests;
  requests.add(1, {});
  const Requests::Serial before = requests.serial();
  requests.add(1, {.runs_user_code = true});
  requests.complete(1, before);
  EXPECT_EQ(requests.counts().active, 1);
  EXPECT_EQ(requests.counts().user_code, 1);
}

TEST(Requests, OneThatIsFoundCompleteNeedsNoThreadButStaysActive) {
  Requests requests;
  requests.add(1, {.remote = true});
  requests.drop_complete([](Requests::Handle) { return true; });
  EXPECT_EQ(requests.counts().unfinished + requests.counts().remote, 0);
  EXPECT_EQ(requests.counts().active, 1);

  requests.add(2, {.may_be_asked = false});
  requests.drop_complete([](Requests::Handle) { return true; });
  EXPECT_EQ(requests.counts().unfinished, 1);
}

}  // namespace
}  // namespace overlap::progress
