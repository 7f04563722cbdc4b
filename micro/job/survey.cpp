// Reads the Job from MPI, the environment and the machine.
#include <fmt/chrono.h>
#include <omp.h>
#include <unistd.h>

#include <cstring>
#include <sstream>

#include "micro/job/accelerator.hpp"
#include "micro/job/job.hpp"
#include "micro/job/mpi.hpp"
#include "micro/job/variables.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

// A rank computes on one thread unless the user asks for more. OpenMP's own default is a thread for
// each CPU, which every unbound rank would take for itself.
int compute_threads() {
  if (std::getenv("OMP_NUM_THREADS") == nullptr) omp_set_num_threads(1);
  return omp_get_max_threads();
}

std::vector<RankInfo> gather_ranks(const std::string& gpu) {
  const std::string own = fmt::format(
      "{}\n{}\n{}\n{}\n{}", support::host_name(), support::boot_id(),
      placement::format_cpu_list(placement::process_affinity()), compute_threads(), gpu);
  std::vector<RankInfo> ranks;
  for (const std::string& text : support::all_gather_text(own, MPI_COMM_WORLD)) {
    std::istringstream lines{text};
    RankInfo& rank = ranks.emplace_back();
    std::string cpus;
    std::getline(lines, rank.host) >> rank.machine >> cpus >> rank.threads >> rank.gpu;
    rank.cpus = placement::parse_cpu_list(cpus);
  }
  return ranks;
}

void describe_gpu(Job& job) {
  const gpu::Runtime& runtime = job.gpu->runtime();
  job.gpu_model = job.gpu->device().model();
  job.gpu_library = job.gpu->library_version();
  job.gpu_vendor = gpu::name_of(runtime.vendor);
  job.test_device = !runtime.backend->is_real();
  const std::optional<bool> aware = gpu::mpi_is_aware_of(runtime.vendor);
  // One rank's "no" holds for all.
  const std::string refusal = support::first_error(aware == false ? "no" : "");
  job.gpu_aware = refusal.empty() ? aware : false;
}

void record_environment(Job& job) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text{*entry};
    const std::string name = text.substr(0, text.find('='));
    const std::string value = text.substr(text.find('=') + 1);
    if (is_tuning_variable(name)) job.environment[name] = if_harmless(name, value);
    if (name == "LD_PRELOAD") job.ld_preload = if_harmless(name, value).value_or("<withheld>");
  }
}

}  // namespace

bool preload_is_on() {
  // The benchmarks link that library, so being loaded says nothing.
  const char* preloaded = std::getenv("LD_PRELOAD");
  const char* mode = std::getenv("PROGRESS_MODE");
  return preloaded != nullptr && std::strstr(preloaded, "libprogress_preload") != nullptr &&
         (mode == nullptr || std::string_view{"on"}.starts_with(mode));
}

Job survey_job(int argc, const char* const* argv, const Options& options,
               std::shared_ptr<Accelerator> gpu) {
  Job job;
  job.gpu = std::move(gpu);
  if (job.gpu) describe_gpu(job);
  job.ranks = gather_ranks(job.gpu ? job.gpu->device().bus_id() : "");
  derive_layout(job);
  job.command.assign(argv, argv + argc);
  job.date = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  job.mpi_version = mpi_version();
  int level = MPI_THREAD_SINGLE;
  OVERLAP_CHECK(MPI_Query_thread(&level));
  job.thread_level = level == MPI_THREAD_MULTIPLE     ? "multiple"
                     : level == MPI_THREAD_SERIALIZED ? "serialized"
                                                      : "single";
  job.host = read_host_state();
  job.declared_ranks_per_node = options.declared_ranks_per_node;
  if (const char* rate = std::getenv("OVERLAP_LINK_RATE")) {
    job.link_rate = rate;
    if (const char* latency = std::getenv("OVERLAP_LINK_LATENCY")) job.link_latency = latency;
    job.link_interface = std::getenv("OVERLAP_LINK_NODES") != nullptr ? "eth0" : "lo";
  }
  job.preloaded = preload_is_on();
  if (support::world_rank() == 0) record_environment(job);
  return job;
}

}  // namespace overlap::micro
