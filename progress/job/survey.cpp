#include "progress/job/survey.hpp"

#include <algorithm>
#include <sstream>
#include <system_error>
#include <utility>

#include "progress/error.hpp"
#include "progress/job/notices.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

using placement::RankCpus;

[[noreturn]] void refuse(const std::string& problem, bool print) {
  // A program that ignores the code may try again at every step. Callers hold the runtime's lock.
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

// Never throws for hwloc's sake, since the other ranks may be waiting for the plan.
placement::Machine machine_or_nothing() {
  try {
    return placement::whole_machine();
  } catch (const std::runtime_error& error) {
    notice_once(Cause::rank,
                std::string{error.what()} + ", so only PROGRESS_CPUS can offload the threads");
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

Site plan_alone(const RankCpus& own) {
  const int turn = own.named.empty() ? 0 : local_rank();
  return {own.bound, placement::plan_offload_alone(machine_or_nothing(), own, turn)};
}

bool is_exclusive(const RankCpus& own, const std::vector<RankCpus>& ranks) {
  return std::ranges::count_if(ranks, [&](const RankCpus& rank) {
           return placement::intersects(rank.bound, own.bound);
         }) == 1;
}

}  // namespace

RankCpus own_cpus(const Settings& settings) {
  RankCpus cpus{placement::process_affinity(), {}, settings.cpus};
  try {
    cpus.allowed = placement::job_cpuset();
  } catch (const std::system_error&) {
    // That takes a thread. Ours will fail in the same way, but only after the exchange.
    cpus.allowed = cpus.bound;
    cpus.named.clear();
  }
  return cpus;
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

std::string encode(const RankCpus& cpus) {
  std::string text =
      placement::format_cpu_list(cpus.bound) + ' ' + placement::format_cpu_list(cpus.allowed);
  for (const int cpu : cpus.named) text.append(" ").append(std::to_string(cpu));
  return text;
}

Site survey_together(const Settings& settings) {
  const RankCpus own = own_cpus(settings);
  const std::string problem = support::first_error(problem_with(settings, own));
  if (!problem.empty()) refuse(problem, support::world_rank() == 0);

  const support::Node node{support::boot_id()};
  std::vector<RankCpus> ranks;
  for (const std::string& text : support::all_gather_text(encode(own), node.comm())) {
    ranks.push_back(decode(text));
  }
  // One rank plans for the node, so that hwloc reads the machine once.
  std::vector<placement::Offload> plan;
  if (node.rank() == 0) plan = placement::plan_offload(machine_or_nothing(), ranks);
  Site site{own.bound, {}, is_exclusive(own, ranks)};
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
  return plan_alone(own);
}

Site survey_roll(const Settings& settings, const RankCpus& own, const Roll& roll, bool whole_node) {
  std::vector<RankCpus> ranks;
  placement::CpuSet unused = own.allowed;
  std::size_t own_index = 0;
  for (const Roll::Member& member : roll.members()) {
    whole_node &= member.card->cpus[0] != '\0';
    if (!whole_node) break;
    if (member.bell == &roll.own_bell()) own_index = ranks.size();
    for (const int cpu : ranks.emplace_back(decode(member.card->cpus.data())).bound) {
      unused.erase(cpu);
    }
  }
  // Reading the machine is most of the cost of starting, and usually there is nowhere to go.
  const bool may_leave = settings.placement == Placement::offload ||
                         (settings.placement == Placement::automatic &&
                          (!own.named.empty() || (whole_node && !unused.empty())));
  if (!whole_node) return may_leave ? plan_alone(own) : Site{own.bound, {}};
  Site site{own.bound, {}, is_exclusive(own, ranks)};
  if (may_leave) site.offload = placement::plan_offload(machine_or_nothing(), ranks)[own_index];
  return site;
}

}  // namespace overlap::progress
