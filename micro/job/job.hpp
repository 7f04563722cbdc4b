// The set-up that a run's figures depend on.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "micro/cli/options.hpp"
#include "micro/job/host.hpp"
#include "placement/cpu_set.hpp"

namespace overlap::micro {

class Accelerator;

struct RankInfo {
  std::string host;
  std::string machine;  // Emulated hosts differ in name but share one machine's CPUs and memory.
  placement::CpuSet cpus;
  int threads = 1;
  std::string gpu{};  // The bus id of its device, if it has opened one.
};

// A strategy's or a pattern's.
struct LibraryFile {
  std::string name;
  std::string path;
  std::string sha256{};
};

// The same on every rank up to `gpus_shared`; the rest is as this rank sees it.
struct Job {
  std::vector<RankInfo> ranks;
  std::vector<std::string> hosts;
  int ranks_per_node = 0;      // Of the fullest node.
  double threads_per_cpu = 0;  // On the most crowded set of CPUs.
  bool oversubscribed = false;
  bool gpus_shared = false;

  std::vector<std::string> command;
  std::string date, mpi_version, thread_level;
  HostState host;
  std::shared_ptr<Accelerator> gpu;  // Null if the run uses none. The next five describe it.
  std::optional<std::string> gpu_model, gpu_library;
  std::string gpu_vendor;
  std::optional<bool> gpu_aware;  // What the MPI says of itself; the same on every rank.
  bool test_device = false;
  std::optional<int> declared_ranks_per_node;
  std::optional<std::string> link_rate, link_latency;
  std::string link_interface;  // Where the emulated link's traffic arrives, if there is one.
  bool preloaded = false;
  // Only rank 0 has these two. A value is given only if it is known to be harmless.
  std::map<std::string, std::optional<std::string>> environment;
  std::optional<std::string> ld_preload;
  std::vector<LibraryFile> strategies;
  std::optional<LibraryFile> pattern;
};

// Fills in what follows from `job.ranks`. Pure.
void derive_layout(Job& job);
// What a reader of the figures should know about this set-up. Pure.
std::vector<std::string> setup_warnings(const Job& job);

// Whether this process runs under progress_run. Needs no MPI.
bool preload_is_on();

// Collective.
Job survey_job(int argc, const char* const* argv, const Options& options,
               std::shared_ptr<Accelerator> gpu = {});

}  // namespace overlap::micro
