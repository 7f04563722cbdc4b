// The CPUs that a job was confined to by affinity (taskset, or Slurm without cgroups).
#pragma once

#include "placement/cpu_set.hpp"
#include "support/launchers.hpp"

namespace overlap::placement {

// A rank's own mask says nothing of the job, since launchers bind each rank apart. So this is
// the launcher's mask, or all of the masks that Slurm dealt out: the same on every local rank.
CpuSet job_cpus(const std::optional<support::LocalRank>& local,
                const support::Environment& environment);

}  // namespace overlap::placement
