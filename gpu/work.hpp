// Calibrated fixed work on a device: what libndelay is to a CPU.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "gpu/device.hpp"

namespace overlap::gpu {

class Work {
 public:
  // Calibrates, which takes about a tenth of a second.
  explicit Work(Device& device);

  // Launches the work that takes `duration` when undisturbed, and sleeps until it is done. Nothing
  // takes less than an empty launch and a wake-up, except a duration of zero, which launches
  // nothing.
  void run(std::chrono::nanoseconds duration);
  // The same work, but stays awake, and calls `meanwhile` every `period` while that returns true.
  void run(std::chrono::nanoseconds duration, std::chrono::nanoseconds period,
           const std::function<bool()>& meanwhile);

 private:
  void launch(std::chrono::nanoseconds duration);
  double fastest_ns(std::uint64_t units, int tries);

  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Event> end_ = stream_->make_event();
  double launch_ns_ = 0;
  double unit_ns_ = 0;
};

}  // namespace overlap::gpu
