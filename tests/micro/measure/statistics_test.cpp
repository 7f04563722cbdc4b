#include "micro/measure/statistics.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace overlap::micro {
namespace {

std::vector<double> shuffled_one_to(int count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 1);
  std::shuffle(values.begin(), values.end(), std::mt19937{1});
  return values;
}

TEST(Statistics, MedianMeanAndQuantile) {
  EXPECT_EQ(median({7}), 7);
  EXPECT_EQ(median({1e9, 1, 2}), 2);
  EXPECT_EQ(median({4, 1, 3, 2}), 2.5);
  EXPECT_EQ(mean({1, 2, 9}), 4);
  EXPECT_EQ(quantile(shuffled_one_to(100), 0.99), 99);
  EXPECT_EQ(quantile(shuffled_one_to(100), 0.07), 7);  // 0.07 * 100 rounds to just above 7.
  EXPECT_EQ(quantile(shuffled_one_to(10), 0.99), 10);
  EXPECT_EQ(quantile(shuffled_one_to(10), 0), 1);
}

TEST(Statistics, OverlapIsTheHiddenShareOfTheShorterPart) {
  EXPECT_EQ(overlap_percent(100, 100, 100), 100);
  EXPECT_EQ(overlap_percent(100, 100, 200), 0);
  EXPECT_EQ(overlap_percent(100, 100, 250), -50);
  EXPECT_EQ(overlap_percent(100, 20, 110), 50);
  EXPECT_EQ(overlap_percent(100, 150, 175), 75);
  EXPECT_EQ(overlap_percent(100, 100, 90), 110);
  EXPECT_FALSE(overlap_percent(100, 0, 100));
}

TEST(Statistics, TheIntervalTakesTheOrderStatisticsOfTheSignTest) {
  for (int count = 1; count < 6; ++count) EXPECT_FALSE(median_interval(shuffled_one_to(count)));
  // From exact binomial sums.
  for (const auto& [count, low] : {std::pair{6, 1}, {9, 2}, {15, 4}, {100, 40}, {2000, 956}}) {
    const Interval interval = median_interval(shuffled_one_to(count)).value_or(Interval{});
    EXPECT_EQ(interval.low, low) << count;
    EXPECT_EQ(interval.high, count + 1 - low) << count;
  }
}

TEST(Statistics, TheIntervalCoversTheTrueMedianOfSkewedTimings) {
  std::mt19937 random{1};
  std::exponential_distribution<double> timing;
  int covered = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<double> values(15);
    for (double& value : values) value = timing(random);
    const Interval interval = median_interval(values).value_or(Interval{});
    covered += interval.low <= std::log(2.0) && std::log(2.0) <= interval.high ? 1 : 0;
  }
  EXPECT_NEAR(covered / 2000.0, 0.965, 0.015);
}

}  // namespace
}  // namespace overlap::micro
