// This rank's GPU, and all that a run keeps on it.
#pragma once

#include <optional>

#include "gpu/collectives.hpp"
#include "gpu/work.hpp"
#include "micro/cli/options.hpp"

namespace overlap::micro {

class Accelerator {
 public:
  // Local, and needs no MPI. Throws the reason why there is no such device or library.
  explicit Accelerator(const GpuOptions& options);

  [[nodiscard]] const gpu::Runtime& runtime() const { return runtime_; }
  gpu::Device& device() { return *device_; }
  // It fills and checks buffers.
  gpu::Stream& stream() { return *stream_; }
  // Only with --compute-with gpu.
  gpu::Work& work() { return *work_; }

  // Of NCCL or RCCL, if it was asked for.
  [[nodiscard]] std::optional<std::string> library_version() const;
  // Collective the first time.
  gpu::Collectives& collectives();

 private:
  gpu::Runtime runtime_;
  std::unique_ptr<gpu::Device> device_;
  std::unique_ptr<gpu::Stream> stream_;
  std::optional<gpu::Work> work_;
  std::optional<gpu::CollectiveLibrary> library_;
  std::optional<gpu::Collectives> collectives_;
};

}  // namespace overlap::micro
