#include "progress/survey.hpp"

#include <sstream>
#include <utility>

#include "progress/error.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

using placement::RankCpus;

RankCpus own_cpus(const Settings& settings) {
  return {placement::process_affinity(), placement::job_cpuset(), settings.cpus};
}

std::string problem_with(const Settings& settings, const RankCpus& cpus) {
  if (!settings.problem.empty()) return settings.problem;
  for (const int cpu : cpus.named) {
    if (cpus.allowed.contains(cpu)) continue;
    return "PROGRESS_CPUS names CPU " + std::to_string(cpu) + ", but this job may use only " +
           placement::format_cpu_list(cpus.allowed);
  }
  return {};
}

[[noreturn]] void refuse(const std::string& problem, bool print) {
  // A program that ignores the code may try again at every step. Callers hold the runtime's lock.
  static std::string printed;
  if (print && std::exchange(printed, problem) != problem) notice(problem);
  throw Error{PROGRESS_ERR_SETTING, problem};
}

std::string encode(const RankCpus& cpus) {
  std::string text =
      placement::format_cpu_list(cpus.bound) + ' ' + placement::format_cpu_list(cpus.allowed);
  for (const int cpu : cpus.named) text.append(" ").append(std::to_string(cpu));
  return text;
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

// Never throws for hwloc's sake, since the other ranks are waiting for the plan.
placement::Machine machine_or_nothing() {
  try {
    return placement::whole_machine();
  } catch (const std::runtime_error& error) {
    notice(std::string{error.what()} + ", so only PROGRESS_CPUS can offload the threads");
    return {};
  }
}

int local_rank() {
  try {
    if (const auto found = support::find_local_rank()) return found->rank;
  } catch (const std::invalid_argument& error) {
    refuse(error.what(), true);
  }
  return support::world_rank();
}

}  // namespace

Site survey_together(const Settings& settings) {
  const RankCpus own = own_cpus(settings);
  const std::string problem = support::first_error(problem_with(settings, own));
  if (!problem.empty()) refuse(problem, support::world_rank() == 0);

  // One rank plans for the node, so that hwloc reads the machine once.
  const support::Node node{support::boot_id()};
  const std::vector<std::string> texts = support::all_gather_text(encode(own), node.comm());
  std::vector<placement::Offload> plan;
  if (node.rank() == 0) {
    std::vector<RankCpus> ranks;
    ranks.reserve(texts.size());
    for (const std::string& text : texts) ranks.push_back(decode(text));
    plan = placement::plan_offload(machine_or_nothing(), ranks);
  }
  Site site{own.bound, {}};
  check_mpi(PMPI_Scatter(plan.data(), sizeof site.offload, MPI_BYTE, &site.offload,
                         sizeof site.offload, MPI_BYTE, 0, node.comm()),
            "MPI_Scatter");
  return site;
}

Site survey_alone(const Settings& settings) {
  const RankCpus own = own_cpus(settings);
  const std::string problem = problem_with(settings, own);
  // Without an exchange, a rank cannot know that another will print the same.
  if (!problem.empty()) refuse(problem, true);
  const int turn = own.named.empty() ? 0 : local_rank();
  return {own.bound, placement::plan_offload_alone(machine_or_nothing(), own, turn)};
}

}  // namespace overlap::progress
