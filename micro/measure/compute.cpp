#include "micro/measure/compute.hpp"

#include "delay/delay.h"
#include "micro/job/accelerator.hpp"

namespace overlap::micro {

Compute::Compute(const Options& options, const Job& job, const Comm& comm)
    : test_every_{options.test_every}, gpu_{options.gpu.computes ? job.gpu.get() : nullptr} {
  if (options.compute_kind == ComputeKind::arithmetic) {
    ndelay_init(0);
    return;
  }
  memory_.emplace();
  comm.barrier();
  memory_->calibrate();
}

void Compute::run(std::chrono::nanoseconds work) {
  if (gpu_ != nullptr) return gpu_->work().run(work);
  memory_ ? memory_->run(work) : ndelay(work.count());
}

void Compute::run(std::chrono::nanoseconds work, const std::function<bool()>& test) {
  if (gpu_ != nullptr) return gpu_->work().run(work, test_every_, test);
  for (bool pending = true; pending && work > test_every_; work -= test_every_) {
    run(test_every_);
    pending = test();
  }
  run(work);
}

}  // namespace overlap::micro
