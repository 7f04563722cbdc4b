#include "gpu/work.hpp"

#include <algorithm>
#include <limits>

namespace overlap::gpu {
namespace {

// Long beside a launch, and short enough for some tries to go undisturbed.
constexpr double kTrialNs = 2e6;
// Together they also last long enough for an idle device to raise its clock.
constexpr int kTrials = 30;

}  // namespace

Work::Work(Device& device) : stream_{device.make_stream()} {
  launch_ns_ = fastest_ns(0, kTrials);
  std::uint64_t steps = 256;
  while (fastest_ns(steps, 2) < 2 * launch_ns_ + kTrialNs) steps *= 2;
  const double trial_ns = fastest_ns(steps, kTrials);
  launch_ns_ = std::min(launch_ns_, fastest_ns(0, kTrials));
  step_ns_ = (trial_ns - launch_ns_) / static_cast<double>(steps);
}

void Work::run(std::chrono::nanoseconds duration) {
  if (duration.count() <= 0) return;
  const double working_ns = std::max(0.0, static_cast<double>(duration.count()) - launch_ns_);
  stream_->work(static_cast<std::uint64_t>(working_ns / step_ns_));
  stream_->wait();
}

double Work::fastest_ns(std::uint64_t steps, int tries) {
  using Clock = std::chrono::steady_clock;
  double fastest = std::numeric_limits<double>::infinity();
  for (int i = 0; i < tries; ++i) {
    const auto begin = Clock::now();
    stream_->work(steps);
    stream_->wait();
    const std::chrono::duration<double, std::nano> took = Clock::now() - begin;
    fastest = std::min(fastest, took.count());
  }
  return fastest;
}

}  // namespace overlap::gpu
