#include "placement/bind/job_cpus.hpp"

#include <stdexcept>

#include "placement/bind/text.hpp"
#include "placement/bitmap.hpp"
#include "support/processes.hpp"

namespace overlap::placement {
namespace {

bool belongs_to_rank(pid_t process, const support::LocalRank& local) try {
  const std::vector<std::string> entries =
      split_at('\0', file_text("/proc/" + std::to_string(process) + "/environ"));
  const auto theirs = support::find_local_rank([&](const char* name) -> const char* {
    const std::string start = std::string{name} + '=';
    for (const std::string& entry : entries) {
      if (entry.starts_with(start)) return entry.c_str() + start.size();
    }
    return nullptr;
  });
  return theirs && theirs->launcher == local.launcher && theirs->rank == local.rank;
} catch (const std::invalid_argument&) {
  return false;
}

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

pid_t launcher_process(const support::LocalRank& local) {
  pid_t process = 0;
  for (const pid_t ancestor : support::ancestors()) {
    process = ancestor;
    if (!belongs_to_rank(process, local)) break;
  }
  return process;
}

CpuSet job_cpus(const std::optional<support::LocalRank>& local,
                const support::Environment& environment) {
  CpuSet cpus;
  if (local && local->launcher == "Slurm") {
    cpus = slurm_cpus(environment);
  } else if (local) {
    cpus = launcher_cpus(launcher_process(*local));
  }
  return cpus.empty() ? thread_affinity() : cpus;
}

}  // namespace overlap::placement
