#include "delay/delay.h"

#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <numeric>

namespace {

// A trial is short enough that most run between two interruptions, even on an oversubscribed core,
// and long enough (some 50 us) to drown the clock's own cost.
constexpr std::uint64_t kTrialSteps = 25'000;
// Together they span enough time to outlast a clock ramp or a noisy neighbour's burst.
constexpr std::size_t kTrials = 801;
// A trial that lost more than this was preempted, and does not count.
constexpr double kLongestTickNs = 100'000;

// Written by calibration, read by every ndelay; a lone value, so relaxed is enough.
std::atomic<double> steps_per_ns{0};

// A chain of dependent integer multiplications in registers. Unrolled, so that fetching the loop
// never sets the pace: a tight one that crosses a cache line is 20% slower beside a busy SMT
// sibling. The empty asm keeps every step from the optimiser.
[[gnu::noinline]] void work(std::uint64_t steps) {
  std::uint64_t state = steps;
#pragma GCC unroll 8
  for (std::uint64_t step = 0; step < steps; ++step) {
    state = state * state + 1;
    asm volatile("" : "+r"(state));
  }
}

double calibrate() {
  std::array<double, kTrials> trials_ns{};
  for (double& trial_ns : trials_ns) {
    const auto begin = std::chrono::steady_clock::now();
    work(kTrialSteps);
    trial_ns =
        std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - begin}.count();
  }
  // A mean, since a long delay contains its share of timer ticks: 1 to 3% on a virtual machine.
  std::ranges::sort(trials_ns);
  const auto kept = std::ranges::upper_bound(trials_ns, trials_ns[kTrials / 2] + kLongestTickNs);
  const auto steps = static_cast<double>(kTrialSteps * (kept - trials_ns.begin()));
  return steps / std::accumulate(trials_ns.begin(), kept, 0.0);
}

}  // namespace

void ndelay_init(int verbose) {
  // With all threads at work, since a full chip runs at a lower clock. The fastest one counts: the
  // others were disturbed more.
  double rate = 0;
#pragma omp parallel reduction(max : rate)
  rate = calibrate();
  steps_per_ns.store(rate, std::memory_order_relaxed);
  if (verbose != 0) {
    std::fprintf(stderr, "ndelay: %.4f ns a step, OpenMP threads: %d\n", 1 / rate,
                 omp_get_max_threads());
  }
}

void ndelay(long nsec) {
  if (nsec <= 0) return;
  if (steps_per_ns.load(std::memory_order_relaxed) == 0) {
    static std::once_flag calibrated;
    std::call_once(calibrated, ndelay_init, 0);
  }
  const auto steps = static_cast<std::uint64_t>(static_cast<double>(nsec) *
                                                steps_per_ns.load(std::memory_order_relaxed));
  // Even a team of one costs a system call, which would show at 10 us.
  if (omp_get_max_threads() == 1 || omp_in_parallel() != 0) return work(steps);
#pragma omp parallel
  work(steps);
}
