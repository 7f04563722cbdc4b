#include "micro/measure/budget.hpp"

#include <gtest/gtest.h>

namespace overlap::micro {
namespace {

long rounds_taken(std::optional<long> asked, double round_s, double budget_s) {
  const RoundPlan plan{asked, 0};
  long done = 0;
  for (double now_s = 0; plan.another(done, now_s, now_s / budget_s); now_s += round_s) ++done;
  return done;
}

TEST(RoundPlan, TakesWhatWasAskedFor) { EXPECT_EQ(rounds_taken(7, 1e-6, 100), 7); }

TEST(RoundPlan, ByDefaultTakesMoreOfQuickRounds) {
  EXPECT_EQ(rounds_taken({}, 1, 1000), RoundPlan::kLeastRounds);
  EXPECT_EQ(rounds_taken({}, 1e-6, 1000), RoundPlan::kMostRounds);
}

TEST(RoundPlan, StaysWithinTheBudgetButAlwaysTakesOneRound) {
  EXPECT_EQ(rounds_taken(100, 3, 10), 3);
  EXPECT_EQ(rounds_taken(100, 30, 10), 1);
  EXPECT_TRUE((RoundPlan{100, 5}.another(0, 50, 5)));
}

}  // namespace
}  // namespace overlap::micro
