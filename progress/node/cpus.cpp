#include "progress/node/cpus.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "progress/base/error.hpp"
#include "support/node.hpp"
#include "support/processes.hpp"

namespace overlap::progress {
namespace {

using placement::CpuSet;
using placement::RankCpus;

[[noreturn]] void refuse(const std::string& problem, bool print) {
  // A program that ignores the code may try again at every step. Callers hold the process's lock.
  static std::string printed;
  if (print && std::exchange(printed, problem) != problem) notice(problem);
  throw Error{PROGRESS_ERR_SETTING, problem};
}

RankCpus decode(const std::string& text) {
  std::istringstream words{text};
  std::string bound;
  std::string allowed;
  words >> bound >> allowed;
  RankCpus cpus{placement::parse_cpu_list(bound), placement::parse_cpu_list(allowed), {}};
  for (int cpu = 0; words >> cpu;) cpus.named.push_back(cpu);
  return cpus;
}

std::string first_line(const std::string& path) {
  std::string line;
  std::getline(std::ifstream{path}, line);
  return line;
}

CpuSet cpus_listed_in(const std::string& path) {
  const std::string list = first_line(path);
  return list.empty() ? CpuSet{} : placement::parse_cpu_list(list);
}

// From sysfs, because hwloc and its plug-ins would shadow those that the program loads later.
placement::Machine read_machine() {
  const std::string system = "/sys/devices/system/";
  placement::Machine machine;
  const CpuSet online = cpus_listed_in(system + "cpu/online");
  for (const int cpu : online) {
    const std::string topology = system + "cpu/cpu" + std::to_string(cpu) + "/topology/";
    CpuSet siblings = cpus_listed_in(topology + "thread_siblings_list");
    std::erase_if(siblings, [&](int sibling) { return !online.contains(sibling); });
    if (siblings.empty() || *siblings.begin() != cpu) continue;
    const int package = std::atoi(first_line(topology + "physical_package_id").c_str());
    machine.cores.push_back({.cpus = siblings, .package = package});
  }
  for (const int node : cpus_listed_in(system + "node/has_cpu")) {
    const CpuSet its = cpus_listed_in(system + "node/node" + std::to_string(node) + "/cpulist");
    for (placement::Core& core : machine.cores) {
      if (its.contains(*core.cpus.begin())) core.numa = node;
    }
  }
  return machine;
}

// Those of the launcher, which binds each rank to a part of them. Slurm's daemon may have the whole
// of a node that the job has only a part of.
CpuSet cpus_of_job() try {
  const auto local = support::find_local_rank();
  const pid_t launcher = local ? support::launcher_process(*local) : 0;
  if (launcher == 0) return {};
  const CpuSet launchers = placement::thread_affinity(launcher);
  CpuSet cpus = placement::job_cpuset();
  std::erase_if(cpus, [&](int cpu) { return !launchers.contains(cpu); });
  const long granted = std::atol(support::variable("SLURM_CPUS_ON_NODE").c_str());
  return granted > 0 && granted < std::ssize(cpus) ? CpuSet{} : cpus;
} catch (const std::exception&) {
  return {};
}

int local_rank() {
  try {
    if (const auto found = support::find_local_rank()) return found->rank;
  } catch (const std::invalid_argument& error) {
    refuse(error.what(), true);
  }
  return support::world_rank();
}

ThreadCpus plan_alone(const RankCpus& own) {
  const int turn = own.named.empty() ? 0 : local_rank();
  return {own.bound, placement::plan_offload_alone(read_machine(), own, turn)};
}

}  // namespace

RankCpus own_cpus(const Settings& settings) {
  RankCpus cpus{placement::process_affinity(), cpus_of_job(), settings.cpus};
  cpus.allowed.insert(cpus.bound.begin(), cpus.bound.end());
  cpus.allowed.insert(cpus.named.begin(), cpus.named.end());
  return cpus;
}

std::string problem_with(const Settings& settings) {
  if (!settings.problem.empty() || settings.cpus.empty()) return settings.problem;
  const CpuSet allowed = placement::job_cpuset();
  for (const int cpu : settings.cpus) {
    if (allowed.contains(cpu)) continue;
    return "PROGRESS_CPUS names CPU " + std::to_string(cpu) + ", but this job may use only " +
           placement::format_cpu_list(allowed);
  }
  return {};
}

std::string encode(const RankCpus& cpus) {
  std::string text =
      placement::format_cpu_list(cpus.bound) + ' ' + placement::format_cpu_list(cpus.allowed);
  for (const int cpu : cpus.named) text.append(" ").append(std::to_string(cpu));
  return text;
}

ThreadCpus choose_cpus_together(const Settings& settings) {
  const RankCpus own = own_cpus(settings);
  const std::string problem = support::first_error(problem_with(settings));
  if (!problem.empty()) refuse(problem, support::world_rank() == 0);

  const support::Node node{support::boot_id()};
  std::vector<RankCpus> ranks;
  for (const std::string& text : support::all_gather_text(encode(own), node.comm())) {
    ranks.push_back(decode(text));
  }
  // One rank plans for the node, so that the machine is read once.
  std::vector<placement::Offload> plan;
  if (node.rank() == 0) plan = placement::plan_offload(read_machine(), ranks);
  ThreadCpus chosen{own.bound, {}};
  check_mpi(PMPI_Scatter(plan.data(), sizeof chosen.offload, MPI_BYTE, &chosen.offload,
                         sizeof chosen.offload, MPI_BYTE, 0, node.comm()),
            "MPI_Scatter");
  return chosen;
}

ThreadCpus choose_cpus_alone(const Settings& settings) {
  const RankCpus own = own_cpus(settings);
  const std::string problem = problem_with(settings);
  // Without an exchange, a rank cannot know that another will print the same.
  if (!problem.empty()) refuse(problem, true);
  return plan_alone(own);
}

ThreadCpus choose_cpus(const Settings& settings, const RankCpus& own, const NodeRegistry& registry,
                       bool whole_node) {
  std::vector<RankCpus> ranks;
  CpuSet unused = own.allowed;
  std::size_t own_index = 0;
  for (const NodeRegistry::Member& member : registry.members()) {
    whole_node &= member.info->cpus[0] != '\0';
    if (!whole_node) break;
    if (member.bell == &registry.own_bell()) own_index = ranks.size();
    for (const int cpu : ranks.emplace_back(decode(member.info->cpus.data())).bound) {
      unused.erase(cpu);
    }
  }
  // Reading the machine is most of the cost of starting, and usually there is nowhere to go.
  const bool may_leave = settings.placement == Placement::offload ||
                         (settings.placement == Placement::automatic &&
                          (!own.named.empty() || (whole_node && !unused.empty())));
  if (!may_leave) return {own.bound, {}};
  if (!whole_node) return plan_alone(own);
  return {own.bound, placement::plan_offload(read_machine(), ranks)[own_index]};
}

}  // namespace overlap::progress
