#include "micro/measure/clock_model.hpp"

#include <gtest/gtest.h>

namespace overlap::micro {
namespace {

// A clock that is 1000 s behind, and loses 50 us a second.
double true_offset_us(double local_us) { return 1e9 + 50e-6 * local_us; }

TEST(ClockModel, FollowsADriftWithinTheErrorThatItStates) {
  ClockModel model;
  model.add({0, true_offset_us(0) + 2, 2});
  model.add({1e6, true_offset_us(1e6) - 1, 1});
  const double later_us = 1.5e6;  // With no drift, it would be 26 us off.
  EXPECT_NEAR(model.common_us(later_us), later_us + true_offset_us(later_us) - 2.5, 1e-3);
  EXPECT_NEAR(model.error_us(later_us), 2.5, 1e-9);
}

TEST(ClockModel, WithNoFixThisClockIsTheCommonOne) {
  EXPECT_EQ(ClockModel{}.common_us(123), 123);
  EXPECT_EQ(ClockModel{}.error_us(123), 0);
}

}  // namespace
}  // namespace overlap::micro
