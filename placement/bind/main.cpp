#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "placement/bind/discover.hpp"
#include "placement/bind/flux.hpp"
#include "placement/bind/hydra.hpp"
#include "placement/bind/job_cpus.hpp"
#include "placement/bind/launch.hpp"
#include "placement/bind/print.hpp"
#include "placement/bind/visible_gpus.hpp"
#include "support/processes.hpp"

namespace overlap::placement {
namespace {

Node describe_job(const BindOptions& options, const std::optional<support::LocalRank>& local) {
  Node node = discover_node(options.topology, options.vendor);
  if (options.cpus) {
    if (const CpuSet allowed = node.machine.cpus();
        !std::ranges::includes(allowed, *options.cpus)) {
      throw std::invalid_argument{fmt::format("--cpus names {}, but this job may use only {}",
                                              format_cpu_list(*options.cpus),
                                              format_cpu_list(allowed))};
    }
    node.machine = node.machine.restricted_to(*options.cpus);
  } else if (options.topology.empty()) {
    node.machine = node.machine.restricted_to(job_cpus(local, support::process_environment));
  }
  if (!options.gpu_numa.empty()) override_gpu_numa(node, options.gpu_numa);
  node.gpus = visible_gpus(node.gpus, support::process_environment);
  return node;
}

int ranks_on_node(const BindOptions& options, const std::optional<support::LocalRank>& local) {
  if (!local) {
    if (options.ranks > 1 && !options.plan) {
      throw std::invalid_argument{"--ranks is above 1, but no known launcher gave a local rank"};
    }
    return options.ranks.value_or(1);
  }
  std::optional<int> ranks = options.ranks ? options.ranks : local->count;
  if (!ranks && local->launcher == "Flux") ranks = ask_flux_for_local_count();
  // A Slurm batch script has a local rank but is no step.
  if (!ranks && local->launcher == "Slurm" && local->rank == 0) ranks = 1;
  if (!ranks) {
    throw std::invalid_argument{local->launcher +
                                " does not say how many ranks share this node; add --ranks N"};
  }
  if (!options.plan && *ranks < std::max(local->rank + 1, local->count.value_or(0))) {
    throw std::invalid_argument{
        fmt::format("{} started more ranks on this node than the {} to be placed; correct --ranks",
                    local->launcher, *ranks)};
  }
  return *ranks;
}

// The launcher and all its ranks would inherit the cores of one rank.
void refuse_launcher(const std::vector<std::string>& command) {
  if (!command.empty() && support::is_launcher(command[0])) {
    throw std::invalid_argument{
        fmt::format("put the launcher first, as in: {} -n 2 overlap_bind PROGRAM", command[0])};
  }
}

void warn_of_distance(const std::vector<RankPlan>& plan) {
  const auto far = std::ranges::find_if(plan, &RankPlan::far_from_gpu);
  if (far == plan.end()) return;
  fmt::print(stderr,
             "overlap_bind: {} rank(s) run away from their GPU: this job has no CPU in NUMA node "
             "{}, so local rank {} takes CPUs {}\n",
             std::ranges::count_if(plan, &RankPlan::far_from_gpu), *far->gpu->numa,
             far - plan.begin(), format_cpu_list(far->cpus()));
}

void run_bind(BindOptions options, const std::optional<support::LocalRank>& launched) {
  const auto found = launched ? std::optional{merge_hydra_proxies(*launched)} : launched;
  const support::LocalRank local = found.value_or(support::LocalRank{});
  const bool speaks_for_job = local.world_rank.value_or(local.rank) == 0;
  if (options.help || options.version) {
    const std::string text = options.help ? bind_help() : "overlap_bind " OVERLAP_VERSION "\n";
    if (speaks_for_job) fmt::print("{}", text);
    return;
  }
  options.request.ranks = ranks_on_node(options, found);
  if (options.request.ranks == 1) refuse_launcher(options.command);
  const Node node = describe_job(options, launched);
  const std::vector<RankPlan> plan = plan_node(node, options.request);
  if (local.rank == 0) warn_of_distance(plan);
  if (options.plan) {
    if (local.rank == 0) fmt::print("{}", options.json ? plan_as_json(plan) : plan_as_table(plan));
    return;
  }

  const RankPlan& own = plan[local.rank];
  export_variables(rank_exports(own, local.rank, node.gpus, options.keep_gpus_visible,
                                support::process_environment));
  bind_cpus(own.cpus());
  // Containers often forbid the call. First touch then keeps most memory local all the same.
  const auto refusal = own.memory.empty() ? std::nullopt : bind_memory(own.memory);
  if (refusal && node.numa_distance.size() > 1) {
    fmt::print(stderr, "overlap_bind: local rank {} cannot bind its memory to NUMA node {}: {}\n",
               local.rank, format_cpu_list(own.memory), *refusal);
  }
  if (options.report) {
    // Standard output belongs to the program, if there is one.
    fmt::print(options.command.empty() ? stdout : stderr, "{}",
               read_back_report(local, node.gpus.vendor, options.json));
  }
  if (!options.command.empty()) become(full_command(options, local));
}

// Ranks cannot talk before MPI_Init, so the first to claim a name for the message prints it. An
// abstract socket's name needs no clean-up. All then wait: late ranks must still find the claim,
// and a launcher kills the job as soon as one rank exits.
void fail_once_per_node(const std::string& message,
                        const std::optional<support::LocalRank>& local) {
  const bool has_peers = local && local->count != 1;
  bool claimed_by_peer = false;
  if (has_peers) {
    sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
    std::snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "overlap_bind.%d.%zx",
                  overlap::support::launcher_process(*local), std::hash<std::string>{}(message));
    claimed_by_peer = bind(socket(AF_UNIX, SOCK_STREAM, 0), reinterpret_cast<sockaddr*>(&name),
                           sizeof name) != 0 &&
                      errno == EADDRINUSE;
  }
  if (!claimed_by_peer) std::fprintf(stderr, "overlap_bind: %s\n", message.c_str());
  if (has_peers) sleep(1);
}

}  // namespace
}  // namespace overlap::placement

int main(int argc, char** argv) {
  using namespace overlap::placement;
  std::optional<overlap::support::LocalRank> local;
  try {
    local = overlap::support::find_local_rank();
    run_bind(parse_bind_options(argc, argv, overlap::support::process_environment), local);
    if (std::fflush(stdout) != 0) throw std::runtime_error{"cannot write to standard output"};
    return 0;
  } catch (const std::invalid_argument& error) {
    fail_once_per_node(error.what(), local);
    return 2;
  } catch (const std::exception& error) {
    fail_once_per_node(error.what(), local);
    return 1;
  }
}
