// The fixed work of a sample, of the kind and on the unit that the flags chose.
#pragma once

#include <functional>
#include <optional>

#include "micro/job/job.hpp"
#include "micro/job/mpi.hpp"
#include "micro/measure/memory_work.hpp"

namespace overlap::micro {

class Compute {
 public:
  // Collective. Calibrates, so no progress thread may be running.
  Compute(const Options& options, const Job& job, const Comm& comm);

  void run(std::chrono::nanoseconds work);
  // The same work, with a call of `test` after each --test-every of it until that returns false.
  void run(std::chrono::nanoseconds work, const std::function<bool()>& test);

 private:
  std::chrono::nanoseconds test_every_;
  Accelerator* gpu_;  // Null if the CPU computes.
  std::optional<MemoryWork> memory_;
};

}  // namespace overlap::micro
