// What the user asks of a node. Strides and offsets count whole cores.
#pragma once

#include <optional>

namespace overlap::placement {

// Where a rank's progress thread goes. kAuto is the first of the others that fits.
enum class ProgressCpu { kAuto, kCore, kSmt, kNone };

struct Request {
  int ranks = 1;
  int threads = 1;
  std::optional<int> num_gpus;
  int gpu_start = 0;
  int gpu_stride = 1;
  std::optional<int> rank_stride;
  int omp_stride = 1;
  int cpu_shift = 0;
  int cpu_for_os = 0;
  ProgressCpu progress = ProgressCpu::kAuto;
  bool oversubscribe = false;

  // Whether a core follows from a rank's number alone, whatever its speed and cache.
  [[nodiscard]] bool fixes_cores() const { return rank_stride || omp_stride != 1 || oversubscribe; }
};

}  // namespace overlap::placement
