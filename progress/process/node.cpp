#include "progress/process/node.hpp"

#include <sys/stat.h>

#include <ranges>

#include "progress/node/notices.hpp"
#include "progress/report/delivery.hpp"
#include "support/abort.hpp"
#include "support/job_id.hpp"
#include "support/node.hpp"
#include "support/processes.hpp"

namespace overlap::progress {
namespace {

std::optional<support::LocalRank> launchers_view() try {
  return support::find_local_rank();
} catch (const std::invalid_argument&) {
  return {};  // That is reported where the variable is needed.
}

// In a job of several programs, rank 0 speaks only for the first.
bool is_in_first_program() {
  int* number = nullptr;
  int found = 0;
  return PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &found) != MPI_SUCCESS ||
         found == 0 || *number <= 0;
}

// Empty if nothing keeps this rank from the others: those that are missing then lack the library.
std::string why_ranks_cannot_meet(const NodeRegistry& registry) {
  const auto local = launchers_view();
  const int expected = local ? local->count.value_or(2) : support::world_size();
  if (std::ssize(registry.members()) >= expected) return {};
  if (registry.error() != 0) return std::strerror(registry.error());
  if (support::job_id().empty()) return "the launcher gives the job no id that it can see";
  const pid_t launcher = local ? support::launcher_process(*local) : 0;
  if (launcher == 0) return "it has a PID namespace of its own";
  // Each network namespace has its own entries there, which any user may see.
  const auto network_of = [](const std::string& process) {
    struct stat status {};
    return stat(("/proc/" + process + "/net/unix").c_str(), &status) == 0 ? status.st_ino : 0;
  };
  const ino_t launchers = network_of(std::to_string(launcher));
  return launchers != 0 && launchers != network_of("self") ? "it has a network namespace of its own"
                                                           : "";
}

// `problem` is empty if it is another rank's.
[[noreturn]] void end_job(const std::string& problem, bool is_first_node, bool whole_job) {
  // The ranks of the first node most likely have the same problem, and will end the job.
  if (!is_first_node) support::let_first_rank_speak();
  if (problem.empty() && !whole_job) support::let_first_rank_speak();
  if (!problem.empty()) notice_once(HoldsFor::rank, problem);
  // Only a rank that knows of all others can expect them in MPI_Finalize.
  if (!whole_job) support::abort_job(2);
  PMPI_Finalize();
  std::exit(2);
}

}  // namespace

void Node::join_alone(const Settings& settings) {
  registry_.exchange({.rank = support::world_rank()});
  if (!settings.report.empty()) destination_ = progress::report_destination(settings);
}

// A linked program learns of a bad setting from progress_init.
void Node::join(const Settings& settings, bool with_thread) {
  RankInfo info{.rank = support::world_rank(), .rings = settings.wake != Wake::timer};
  own_cpus_ = own_cpus(settings);
  if (with_thread || !settings.report.empty()) {
    destination_ = progress::report_destination(settings);
  }
  const bool checks_destination = info.rank == 0 || settings.local;
  std::string problem = with_thread ? problem_with(settings) : "";
  if (problem.empty() && checks_destination) problem = problem_with_destination(destination_);
  info.refuses = !problem.empty();
  write_if_it_fits(encode(own_cpus_), info.cpus);
  write_if_it_fits(destination_, info.report);
  registry_.exchange(info);

  const auto& members = registry_.members();
  const bool whole_job = std::ssize(members) == support::world_size();
  const auto local = launchers_view();
  whole_node_ = (whole_job && !support::split_job(support::world_size())) ||
                (local && std::ssize(members) == local->count);
  const bool is_first_node = settings.local || members.front().info->rank == 0;
  share_notices(registry_, is_first_node || !whole_node_ || !is_in_first_program());
  if (std::ranges::any_of(members, &RankInfo::refuses, &NodeRegistry::Member::info)) {
    end_job(problem, is_first_node, whole_job);
  }
  if (checks_destination) clear_earlier_report(destination_);
  // One rank's wish for a report holds for its node.
  for (const NodeRegistry::Member& member : std::views::reverse(members)) {
    if (member.info->report[0] != '\0') destination_ = member.info->report.data();
  }
  if (const std::string why = why_ranks_cannot_meet(registry_); !why.empty() && !settings.local) {
    notice_once(HoldsFor::rank, "a rank cannot meet the others of its node (" + why +
                                    "), so it has no doorbell, and the timer serves it");
  }
}

}  // namespace overlap::progress
