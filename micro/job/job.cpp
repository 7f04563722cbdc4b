#include "micro/job/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace overlap::micro {
namespace {

// The largest number of threads per CPU within any rank's binding, or within a whole machine.
double crowding(const std::vector<const RankInfo*>& neighbours) {
  std::map<placement::CpuSet, int> threads_by_binding;
  placement::CpuSet all;
  for (const RankInfo* rank : neighbours) {
    threads_by_binding[rank->cpus] += rank->threads;
    all.insert(rank->cpus.begin(), rank->cpus.end());
  }
  threads_by_binding.try_emplace(all, 0);
  double worst = 0;
  for (const auto& outer : threads_by_binding) {
    double threads = 0;
    for (const auto& [cpus, count] : threads_by_binding) {
      if (std::ranges::includes(outer.first, cpus)) threads += count;
    }
    worst = std::max(worst, threads / static_cast<double>(outer.first.size()));
  }
  return worst;
}

}  // namespace

void derive_layout(Job& job) {
  std::map<std::string, int> ranks_by_host;
  std::map<std::string, std::vector<const RankInfo*>> by_machine;
  std::set<std::string> gpus;
  for (const RankInfo& rank : job.ranks) {
    if (!rank.gpu.empty() && !gpus.insert(rank.machine + rank.gpu).second) job.gpus_shared = true;
    const int count = ++ranks_by_host[rank.machine + rank.host];
    if (count == 1) job.hosts.push_back(rank.host);
    job.ranks_per_node = std::max(job.ranks_per_node, count);
    by_machine[rank.machine].push_back(&rank);
  }
  for (const auto& machine : by_machine) {
    job.threads_per_cpu = std::max(job.threads_per_cpu, crowding(machine.second));
  }
  job.oversubscribed = job.threads_per_cpu > 1;
}

std::vector<std::string> setup_warnings(const Job& job) {
  std::vector<std::string> warnings;
  if (job.declared_ranks_per_node.value_or(job.ranks_per_node) != job.ranks_per_node) {
    warnings.push_back(fmt::format("-p says {} ranks per node, but the launcher placed {}.",
                                   *job.declared_ranks_per_node, job.ranks_per_node));
  }
  if (job.gpus_shared) {
    warnings.emplace_back("Some ranks share a GPU, so their copies and kernels compete.");
  }
  if (job.host.governor.value_or("performance") != "performance" || job.host.turbo == true) {
    warnings.push_back(fmt::format(
        "The machine is untuned (governor {}, turbo {}), so clocks may drift: see `overlap tune`.",
        job.host.governor.value_or("unknown"),
        job.host.turbo ? (*job.host.turbo ? "on" : "off") : "unknown"));
  }
  return warnings;
}

}  // namespace overlap::micro
