// These use CPU time and wide bounds, so that a loaded machine does not change the outcome.
#include "delay/delay.h"

#include <gtest/gtest.h>
#include <omp.h>

#include <atomic>
#include <ctime>
#include <thread>

#include "placement/cpu_set.hpp"

namespace {

double now_ms(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) * 1e3 + static_cast<double>(now.tv_nsec) / 1e6;
}

double milliseconds_of(clockid_t clock, long nsec) {
  const double begin_ms = now_ms(clock);
  ndelay(nsec);
  return now_ms(clock) - begin_ms;
}

TEST(Ndelay, CalibratesByItselfAndTheWorkIsReallyDone) {
  omp_set_num_threads(1);
  ndelay(1);
  const double cpu_ms = milliseconds_of(CLOCK_THREAD_CPUTIME_ID, 100'000'000);
  EXPECT_GT(cpu_ms, 60);
  EXPECT_LT(cpu_ms, 200);
}

TEST(Ndelay, DoesNothingForZeroOrLess) {
  EXPECT_LT(milliseconds_of(CLOCK_THREAD_CPUTIME_ID, 0), 10);
  EXPECT_LT(milliseconds_of(CLOCK_THREAD_CPUTIME_ID, -5'000'000'000), 10);
}

TEST(Ndelay, EveryOpenMpThreadDoesAllOfIt) {
  omp_set_num_threads(4);
  ndelay_init(0);
  const double before_ms = now_ms(CLOCK_THREAD_CPUTIME_ID);
  const double all_ms = milliseconds_of(CLOCK_PROCESS_CPUTIME_ID, 50'000'000);
  const double own_ms = now_ms(CLOCK_THREAD_CPUTIME_ID) - before_ms;
  EXPECT_GT(own_ms, 25);
  EXPECT_GT(all_ms, 2.6 * own_ms);
}

TEST(Ndelay, APreemptingThreadLengthensIt) {
  std::thread{[] {
    omp_set_num_threads(1);
    ndelay_init(0);  // First, since LLVM's OpenMP resets a thread's affinity in its first region.
    overlap::placement::bind_thread({*overlap::placement::thread_affinity().begin()});
    std::atomic<bool> done{false};
    std::thread thief{[&] {
      while (!done) continue;
    }};
    const double before_ms = now_ms(CLOCK_THREAD_CPUTIME_ID);
    const double wall_ms = milliseconds_of(CLOCK_MONOTONIC, 100'000'000);
    const double own_ms = now_ms(CLOCK_THREAD_CPUTIME_ID) - before_ms;
    // A loop that watched the clock would end after 100 ms, with half of its work undone.
    EXPECT_GT(own_ms, 60);
    EXPECT_GT(wall_ms, 1.4 * own_ms);
    done = true;
    thief.join();
  }}.join();
}

}  // namespace
