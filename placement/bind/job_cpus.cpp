#include "placement/bind/job_cpus.hpp"

#include <unistd.h>

#include <stdexcept>

#include "placement/bind/text.hpp"

namespace overlap::placement {
namespace {

std::string process_file(pid_t process, const char* name) {
  return file_text("/proc/" + std::to_string(process) + "/" + name);
}

bool belongs_to_rank(pid_t process, const support::LocalRank& local) try {
  const std::vector<std::string> entries = split_at('\0', process_file(process, "environ"));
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
    const bool hexadecimal = item.starts_with("0x") || item.starts_with("0X");
    if (hexadecimal) item.erase(0, 2);
    if (!masks) {
      if (const auto cpu = whole_number(item, hexadecimal ? 16 : 10)) cpus.insert(*cpu);
      continue;
    }
    for (int bit = 0; bit < 4 * std::ssize(item); ++bit) {
      const int digit = whole_number(item.substr(item.size() - 1 - bit / 4, 1), 16).value_or(0);
      if ((digit >> (bit % 4) & 1) != 0) cpus.insert(bit);
    }
  }
  return cpus;
}

}  // namespace

pid_t launcher_process(const support::LocalRank& local) {
  pid_t process = getppid();
  while (belongs_to_rank(process, local)) {
    const int parent = whole_number(field_of(process_file(process, "status"), "PPid:")).value_or(0);
    if (parent == 0) break;
    process = parent;
  }
  return process;
}

CpuSet job_cpus(const std::optional<support::LocalRank>& local,
                const support::Environment& environment) {
  CpuSet cpus;
  if (local && local->launcher == "Slurm") {
    cpus = slurm_cpus(environment);
  } else if (local) {
    const std::string list =
        field_of(process_file(launcher_process(*local), "status"), "Cpus_allowed_list:");
    // A launcher that /proc hides is a system daemon, which leaves the cgroup as the only limit.
    cpus = parse_cpu_list(list.empty() ? "0-" + std::to_string(kMaxCpus - 1) : list);
  }
  return cpus.empty() ? thread_affinity() : cpus;
}

}  // namespace overlap::placement
