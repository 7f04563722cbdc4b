// Calibrated fixed work on a device: what libndelay is to a CPU.
#pragma once

#include <chrono>
#include <memory>

#include "gpu/device.hpp"

namespace overlap::gpu {

class Work {
 public:
  // Calibrates, which takes about a tenth of a second.
  explicit Work(Device& device);

  // Launches the work that takes `duration` when undisturbed, and waits for it. Nothing takes
  // less than an empty launch, except a duration of zero, which launches nothing.
  void run(std::chrono::nanoseconds duration);

 private:
  double fastest_ns(std::uint64_t steps, int tries);

  std::unique_ptr<Stream> stream_;
  double launch_ns_ = 0;
  double step_ns_ = 0;
};

}  // namespace overlap::gpu
