#include "micro/programs/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "micro/cli/errors.hpp"
#include "micro/job/accelerator.hpp"
#include "micro/job/mpi.hpp"
#include "micro/measure/memory_work.hpp"
#include "support/launchers.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// Collective. The ranks that give the same `pool` draw on the same `available` bytes.
void require_room(const std::vector<Case>& plan, double Case::*bytes, const std::string& pool,
                  const std::string& what, double available) {
  std::vector<double> needed;
  needed.reserve(plan.size());
  for (const Case& each : plan) needed.push_back(each.skip_reason.empty() ? each.*bytes : 0);
  const support::Node sharers{pool};
  OVERLAP_CHECK(MPI_Allreduce(MPI_IN_PLACE, needed.data(), static_cast<int>(needed.size()),
                              MPI_DOUBLE, MPI_SUM, sharers.comm()));
  std::string problem;
  for (std::size_t i = 0; i < plan.size() && problem.empty(); ++i) {
    if (needed[i] <= available) continue;
    problem = too_large(
        plan[i].label, needed[i],
        fmt::format("{} for its {} rank{}", what, sharers.size(), sharers.size() == 1 ? "" : "s"),
        available);
  }
  problem = support::first_error(problem);
  if (!problem.empty()) throw UsageError{problem};
}

// Linux grants memory that it does not have, and then kills the job that touches it.
void require_memory(std::vector<Case> plan, const Options& options, const Job& job) {
  const RankInfo& own = job.ranks[support::world_rank()];
  if (options.compute_kind == ComputeKind::memory) {
    const auto streamed = static_cast<double>(own.threads * MemoryWork::bytes_per_thread());
    for (Case& each : plan) each.host_bytes += streamed;
  }
  require_room(plan, &Case::host_bytes, own.machine, own.host,
               available_memory_bytes().value_or(INFINITY));
  if (!job.gpu) return;
  require_room(plan, &Case::device_bytes, own.machine + own.gpu,
               fmt::format("GPU {} of {}", own.gpu, own.host),
               static_cast<double>(job.gpu->device().free_bytes()));
}

}  // namespace

void require_ranks(const Job& job, int least) {
  // Under another MPI's launcher, every process would measure by itself as a job of one rank.
  if (const auto launched = support::split_job(static_cast<int>(job.ranks.size()))) {
    throw UsageError{fmt::format(
        "{} started several processes, but they did not join one job; use the launcher of the MPI "
        "that this was built for ({}), or with srun, that MPI's --mpi",
        launched->launcher, job.mpi_version)};
  }
  if (std::ssize(job.ranks) >= least) return;
  throw UsageError{fmt::format(
      "needs at least {0} ranks, but has {1}; start it with `mpirun -np {0}`, using the "
      "launcher of the MPI that it was built for ({2})",
      least, job.ranks.size(), job.mpi_version)};
}

void require_same_libraries(const Job& job) {
  std::vector<LibraryFile> files = job.strategies;
  if (job.pattern) files.push_back(*job.pattern);
  for (const LibraryFile& file : files) {
    const bool same = support::first_error(file.sha256) == file.sha256;
    const std::string problem = support::first_error(
        same ? "" : fmt::format("{} on {} differs from rank 0's", file.path, support::host_name()));
    if (!problem.empty()) throw UsageError{problem};
  }
}

void require_runnable(const std::vector<Case>& plan, const Options& options, const Job& job) {
  if (options.start == Start::clock && job.oversubscribed) {
    throw UsageError{"--start: ranks that share a CPU cannot start at one time; give each a core"};
  }
  require_memory(plan, options, job);
  if (std::ranges::any_of(plan, [](const Case& each) { return each.skip_reason.empty(); })) return;
  throw UsageError{fmt::format("{}: {}", describe(plan.at(0).label), plan.at(0).skip_reason)};
}

}  // namespace overlap::micro
