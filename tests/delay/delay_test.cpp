// These use CPU time and wide bounds, so that a loaded machine does not change the outcome.
#include "delay/delay.h"

#include <gtest/gtest.h>
#include <omp.h>

#include <atomic>
#include <ctime>
#include <thread>

#include "placement/cpu_set.hpp"

namespace {

double milliseconds_of(clockid_t clock, long nsec) {
  timespec begin{};
  timespec end{};
  clock_gettime(clock, &begin);
  ndelay(nsec);
  clock_gettime(clock, &end);
  return static_cast<double>(end.tv_sec - begin.tv_sec) * 1e3 +
         static_cast<double>(end.tv_nsec - begin.tv_nsec) / 1e6;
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
  EXPECT_GT(milliseconds_of(CLOCK_PROCESS_CPUTIME_ID, 50'000'000), 130);
}

TEST(Ndelay, APreemptingThreadLengthensIt) {
  std::thread{[] {
    omp_set_num_threads(1);
    overlap::placement::bind_thread({*overlap::placement::thread_affinity().begin()});
    ndelay_init(0);
    std::atomic<bool> done{false};
    std::thread thief{[&] {
      while (!done) continue;
    }};
    EXPECT_GT(milliseconds_of(CLOCK_MONOTONIC, 100'000'000), 140);
    done = true;
    thief.join();
  }}.join();
}

}  // namespace
