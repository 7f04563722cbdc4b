#include "gpu/work.hpp"

#include <algorithm>
#include <limits>

namespace overlap::gpu {
namespace {

using Clock = std::chrono::steady_clock;

// Long beside a launch, and short enough for some tries to go undisturbed.
constexpr double kTrialNs = 2e6;
// Together they also last long enough for an idle device to raise its clock.
constexpr int kTrials = 30;

}  // namespace

Work::Work(Device& device) : stream_{device.make_stream()} {
  launch_ns_ = fastest_ns(0, kTrials);
  std::uint64_t units = 256;
  while (fastest_ns(units, 2) < 2 * launch_ns_ + kTrialNs) units *= 2;
  const double trial_ns = fastest_ns(units, kTrials);
  launch_ns_ = std::min(launch_ns_, fastest_ns(0, kTrials));
  unit_ns_ = (trial_ns - launch_ns_) / static_cast<double>(units);
}

void Work::run(std::chrono::nanoseconds duration) {
  if (duration.count() <= 0) return;
  launch(duration);
  stream_->sleep();
}

void Work::run(std::chrono::nanoseconds duration, std::chrono::nanoseconds period,
               const std::function<bool()>& meanwhile) {
  if (duration.count() <= 0) return;
  launch(duration);
  end_->record();
  for (auto due = Clock::now() + period; !end_->reached();) {
    if (Clock::now() < due) continue;
    if (!meanwhile()) return stream_->sleep();
    due = Clock::now() + period;
  }
}

void Work::launch(std::chrono::nanoseconds duration) {
  const double working_ns = std::max(0.0, static_cast<double>(duration.count()) - launch_ns_);
  stream_->work(static_cast<std::uint64_t>(working_ns / unit_ns_));
}

double Work::fastest_ns(std::uint64_t units, int tries) {
  double fastest = std::numeric_limits<double>::infinity();
  for (int i = 0; i < tries; ++i) {
    const auto begin = Clock::now();
    stream_->work(units);
    stream_->sleep();
    const std::chrono::duration<double, std::nano> took = Clock::now() - begin;
    fastest = std::min(fastest, took.count());
  }
  return fastest;
}

}  // namespace overlap::gpu
