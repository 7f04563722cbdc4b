#include "placement/cpu_set.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace overlap::placement {
namespace {

TEST(CpuList, ReadsNumbersAndRanges) {
  EXPECT_EQ(parse_cpu_list("6,7,14-15"), (CpuSet{6, 7, 14, 15}));
  EXPECT_EQ(parse_cpu_list("3, 1"), (CpuSet{1, 3}));
  EXPECT_EQ(parse_cpu_sequence("7,2-3,7"), (std::vector{7, 2, 3}));
  EXPECT_EQ(format_cpu_list({0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
}

TEST(CpuList, RejectsWhatIsNotOne) {
  for (const char* text : {"", ",", "1,", "-1", "3-1", "1-", "a", "1x", "1-2-3", "0-99999999999"}) {
    EXPECT_THROW(parse_cpu_list(text), std::invalid_argument) << text;
  }
}

TEST(CpuList, AnySetSurvivesItsTextForm) {
  std::mt19937 random{1};
  for (int trial = 0; trial < 500; ++trial) {
    CpuSet cpus;
    for (auto n = 1 + random() % 40; n > 0; --n) cpus.insert(static_cast<int>(random() % 64));
    EXPECT_EQ(parse_cpu_list(format_cpu_list(cpus)), cpus);
  }
}

TEST(Affinity, BindingReportsWhatTookEffect) {
  std::thread{[] {
    const CpuSet one{*thread_affinity().begin()};
    EXPECT_EQ(bind_thread({*one.begin(), 8191}), one);
    EXPECT_EQ(bind_thread({8191}), one);
  }}.join();
}

}  // namespace
}  // namespace overlap::placement
