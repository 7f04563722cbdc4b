#include "progress/report/reporter.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "progress/node/notices.hpp"
#include "support/job_id.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

// Its first line, up to any details.
std::string mpi_name() {
  std::string name = loader::mpi_version();
  name.resize(std::min(name.size(), name.find_first_of(",\n")));
  std::ranges::replace(name, '\t', ' ');
  name.erase(std::ranges::unique(name, [](char a, char b) { return a == ' ' && b == ' '; }).begin(),
             name.end());
  if (const auto word = name.find(" Version:"); word != name.npos) name.erase(word, 9);
  return name;
}

JobFacts facts_of_job() {
  JobFacts job;
  job.mpi = mpi_name();
  job.ranks = support::world_size();
  job.start = time_of_day();
  if (const std::string id = support::job_id(); !id.empty()) {
    job.launch = std::to_string(std::hash<std::string>{}(id));
  }
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"}) {
    if (job.job_id.empty()) job.job_id = support::variable(name).substr(0, 64);
  }
  // Not argv[0], which a program may overwrite with its arguments.
  std::error_code ignored;
  job.program = std::filesystem::read_symlink("/proc/self/exe", ignored).filename();
  job.host = support::host_name();
  return job;
}

}  // namespace

Reporter::Reporter(const Settings& settings, const std::string& destination,
                   const NodeRegistry& node, bool timed)
    : mode_{!timed                           ? "linked"
            : settings.mode == Mode::observe ? "observe"
                                             : "on"},
      record_{node.own_bell().record},
      needs_recorder_{timed && !(destination.empty() && settings.log.empty())} {
  if (!destination.empty()) delivery_.emplace(destination, settings.local);
  if (settings.log.empty() || node.members().front().bell != &node.own_bell()) return;
  try {
    log_ = new Log{settings.log, facts_of_job(), mode_, node};
  } catch (const std::exception& error) {
    notice_once(HoldsFor::program, std::string{"the job is not logged: "} + error.what());
  }
}

void Reporter::contribute(RankReport own, Recorder* recorder, std::span<const Peer> peers) {
  if (!delivery_) return;
  own.rank = support::world_rank();
  own.wall = Clock::now() - began_;
  if (recorder != nullptr && recorder->is_on()) {
    own.waits = recorder->waits();
    own.starved = worst_places(record_, own.rank, peers);
    own.unserved = record_.seen_unserved();
  }
  delivery_->contribute(mode_, own);
}

void Reporter::finish() {
  if (Log* const log = log_.exchange(nullptr)) log->close(true);
  if (const auto delivery = std::exchange(delivery_, std::nullopt)) delivery->deliver();
}

void Reporter::give_up() {
  if (Log* const log = log_.exchange(nullptr)) log->close(false);
}

}  // namespace overlap::progress
