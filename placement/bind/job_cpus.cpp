#include "placement/bind/job_cpus.hpp"

#include "placement/bind/text.hpp"
#include "placement/bitmap.hpp"
#include "support/processes.hpp"

namespace overlap::placement {
namespace {

// Slurm lists the node's masks in hexadecimal, or its CPUs by number, each with an optional *N.
CpuSet slurm_cpus(const support::Environment& environment) {
  const char* type = environment("SLURM_CPU_BIND_TYPE");
  const char* list = environment("SLURM_CPU_BIND_LIST");
  if (type == nullptr || list == nullptr) return {};
  const bool masks = std::string_view{type}.starts_with("mask_cpu");
  if (!masks && !std::string_view{type}.starts_with("map_cpu")) return {};
  CpuSet cpus;
  for (std::string item : split_at(',', list)) {
    item = item.substr(0, item.find('*'));
    const Bitmap bitmap = to_bitmap({});
    if (masks) {
      hwloc_bitmap_taskset_sscanf(bitmap.get(), item.c_str());
    } else {
      hwloc_bitmap_list_sscanf(bitmap.get(), item.c_str());
    }
    cpus.merge(to_cpu_set(bitmap.get()));
  }
  return cpus;
}

// A launcher outside our PID namespace has no number here, which leaves the cgroup as the only
// limit.
CpuSet launcher_cpus(pid_t launcher) {
  return launcher == 0 ? job_cpuset() : thread_affinity(launcher);
}

}  // namespace

CpuSet job_cpus(const std::optional<support::LocalRank>& local,
                const support::Environment& environment) {
  CpuSet cpus;
  if (local && local->launcher == "Slurm") {
    cpus = slurm_cpus(environment);
  } else if (local) {
    cpus = launcher_cpus(support::launcher_process(*local));
  }
  return cpus.empty() ? thread_affinity() : cpus;
}

}  // namespace overlap::placement
