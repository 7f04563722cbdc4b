#include "progress/wake/fabric.hpp"

#include <gtest/gtest.h>

namespace overlap::progress {
namespace {

// With one queue, whose descriptor is 7.
struct OneQueue final : Fabric {
  OneQueue() : Fabric{"wire"} {
    add(this, 7, [this] { return answer; });
  }
  Armed answer = Armed::yes;
  std::vector<pollfd> armed;
};

TEST(Fabric, ABusyQueueAsksForPollsButNotForEver) {
  OneQueue fabric;
  fabric.answer = Fabric::Armed::busy;
  int refusals = 0;
  while (refusals < 10'000 && !fabric.arm(fabric.armed)) ++refusals;
  EXPECT_GT(refusals, 8);
  EXPECT_LT(refusals, 10'000);
  EXPECT_TRUE(fabric.armed.empty());

  fabric.answer = Fabric::Armed::yes;
  EXPECT_TRUE(fabric.arm(fabric.armed));
  EXPECT_EQ(fabric.armed.at(0).fd, 7);
  fabric.answer = Fabric::Armed::busy;
  EXPECT_FALSE(fabric.arm(fabric.armed));
}

TEST(Fabric, IsNoSourceIfItCannotBeArmed) {
  OneQueue fabric;
  fabric.answer = Fabric::Armed::failed;
  EXPECT_TRUE(fabric.arm(fabric.armed));
  EXPECT_TRUE(fabric.armed.empty());
  EXPECT_EQ(fabric.name(), nullptr);
}

TEST(Fabric, AClosedQueueCountsOnlyIfItWasArmed) {
  OneQueue tried;
  OneQueue used;
  EXPECT_TRUE(used.arm(used.armed));
  tried.remove(&tried);
  used.remove(&used);
  EXPECT_EQ(tried.name(), nullptr);
  EXPECT_STREQ(used.name(), "wire");
  EXPECT_TRUE(used.arm(used.armed = {}));
  EXPECT_TRUE(used.armed.empty());
}

}  // namespace
}  // namespace overlap::progress
