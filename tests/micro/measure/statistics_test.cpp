#include "micro/measure/statistics.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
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

// How often the interval holds the true overlap, for skewed timings with outliers. Each argument
// is a true median and the spread about it.
struct Truth {
  double median, spread;
};

double coverage(Truth comm, Truth compute, Truth total, int samples) {
  constexpr int kTrials = 1000;
  std::mt19937 random{1};
  std::normal_distribution<double> normal;
  const auto draw = [&](Truth truth, int count) {
    std::vector<double> values(count);
    for (double& value : values) {
      const double z = normal(random);
      value = truth.median * std::exp(truth.spread * (z > 1.5 ? 20 * z : z > 0 ? 2 * z : z));
    }
    return estimate(values);
  };
  const double truth = overlap_percent(comm.median, compute.median, total.median).value_or(NAN);
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Estimate first = draw(comm, 3 * samples), second = draw(compute, samples);
    const Interval interval =
        overlap_interval(first, second, draw(total, samples)).value_or(Interval{NAN, NAN});
    covered += interval.low <= truth && truth <= interval.high ? 1 : 0;
  }
  return covered / double{kTrials};
}

TEST(Statistics, TheOverlapsIntervalCoversTheTruthWhicheverTimeIsNoisy) {
  const std::vector<std::array<Truth, 3>> cases{
      {{{1000, 0.05}, {1000, 0.05}, {1150, 0.05}}},  // At the kink.
      {{{1000, 0.05}, {1000, 0.05}, {2000, 0.05}}},  {{{1000, 0.05}, {1000, 0.05}, {4000, 0.05}}},
      {{{1000, 0.2}, {200, 0.001}, {1100, 0.001}}},  // Only a baseline is noisy.
      {{{1000, 0.001}, {1500, 0.1}, {1700, 0.001}}}, {{{1000, 0.001}, {1000, 0.001}, {1500, 0.1}}}};
  for (const auto& [comm, compute, total] : cases) {
    for (const int samples : {6, 15, 40}) {
      const double found = coverage(comm, compute, total, samples);
      EXPECT_GT(found, 0.935) << total.median << ", " << samples;  // 95%, less two standard errors.
      EXPECT_LT(found, 0.995) << total.median << ", " << samples;
    }
  }
}

TEST(Statistics, TheOverlapHasNoIntervalUnlessAllThreeTimesHaveOne) {
  const Estimate exact{100, Interval{100, 100}};
  const Interval interval =
      overlap_interval(exact, exact, {150, Interval{140, 170}}).value_or(Interval{});
  EXPECT_EQ(interval.low, 30);
  EXPECT_EQ(interval.high, 60);
  EXPECT_FALSE(overlap_interval(exact, {100, {}}, exact));
  EXPECT_FALSE(overlap_interval(exact, {0, Interval{0, 0}}, exact));
}

}  // namespace
}  // namespace overlap::micro
