#include "micro/job/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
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

bool is_tuning_variable(const std::string& name) {
  static constexpr std::array kPrefixes{
      "PROGRESS_", "DISABLE_UTI", "MPIR_CVAR_", "MPICH_", "OMPI_MCA_", "UCX_",  "FI_",   "I_MPI_",
      "MV2_",      "MVP_",        "PSM2_",      "PSM3_",  "OMP_",      "GOMP_", "NCCL_", "RCCL_"};
  // What launchers set for their own use, and anything that could be a credential.
  static constexpr std::array kPrivate{
      "OMPI_MCA_orte_", "OMPI_MCA_ess", "OMPI_MCA_pmix", "OMPI_MCA_initial_wdir",
      "_uri",           "KEY",          "TOKEN",         "SECRET",
      "PASSWORD",       "_key"};
  return std::ranges::any_of(kPrefixes,
                             [&](const char* start) { return name.starts_with(start); }) &&
         std::ranges::none_of(kPrivate,
                              [&](const char* part) { return name.find(part) != name.npos; });
}

bool has_mpi_thread(const Job& job) {
  static constexpr std::array kNames{"MPIR_CVAR_ASYNC_PROGRESS", "MPICH_ASYNC_PROGRESS"};
  static constexpr std::array kOff{"", "0", "no", "NO", "false", "FALSE", "off", "OFF"};
  return !job.mpi_version.starts_with("Open MPI") &&
         std::ranges::any_of(kNames, [&](const char* name) {
           const auto value = job.environment.find(name);
           return value != job.environment.end() && std::ranges::count(kOff, value->second) == 0;
         });
}

std::vector<std::string> setup_warnings(const Job& job) {
  std::vector<std::string> warnings;
  if (job.declared_ranks_per_node.value_or(job.ranks_per_node) != job.ranks_per_node) {
    warnings.push_back(fmt::format("-p says {} ranks per node, but the launcher placed {}.",
                                   *job.declared_ranks_per_node, job.ranks_per_node));
  }
  if (job.oversubscribed) {
    warnings.push_back(
        fmt::format("The CPUs are oversubscribed ({:.3g} computing threads on each; see "
                    "OMP_NUM_THREADS and the binding), so the times mostly measure the scheduler.",
                    job.threads_per_cpu));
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
  if (has_mpi_thread(job)) {
    warnings.emplace_back(
        "MPIR_CVAR_ASYNC_PROGRESS or its alias is set, so MPICH's own thread runs in every mode. "
        "Compute alone cannot be measured without it, and is given as its calibrated time.");
  }
  return warnings;
}

}  // namespace overlap::micro
