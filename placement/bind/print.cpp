#include "placement/bind/print.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "placement/bind/launch.hpp"
#include "placement/bind/visible_gpus.hpp"
#include "support/table.hpp"

namespace overlap::placement {
namespace {

std::string list_or_dash(const CpuSet& set) { return set.empty() ? "-" : format_cpu_list(set); }

using Json = nlohmann::ordered_json;

// A host's name or a variable may hold any bytes.
std::string one_line(const Json& object) {
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

CpuSet progress_cpus_of(const RankPlan& rank) {
  return rank.progress_cpu ? CpuSet{*rank.progress_cpu} : CpuSet{};
}

}  // namespace

std::string plan_as_table(const std::vector<RankPlan>& plan) {
  support::Grid lines{{"rank", "cpus", "progress", "numa", "gpu"}};
  for (const RankPlan& rank : plan) {
    lines.push_back({std::to_string(lines.size() - 1), format_cpu_list(rank.cpus()),
                     list_or_dash(progress_cpus_of(rank)), list_or_dash(rank.memory),
                     rank.gpu ? rank.gpu->name : "-"});
  }
  return support::align(lines, {}, support::Flush::kLeft);
}

std::string plan_as_json(const std::vector<RankPlan>& plan) {
  Json ranks = Json::array();
  for (const RankPlan& rank : plan) {
    ranks.push_back({{"rank", ranks.size()},
                     {"cpus", rank.cpus()},
                     {"progress_cpus", progress_cpus_of(rank)},
                     {"numa", rank.numa < 0 ? Json() : Json(rank.numa)},
                     {"gpu", rank.gpu ? Json(rank.gpu->index) : Json()}});
  }
  return one_line(ranks);
}

std::string read_back_report(const support::LocalRank& local, Vendor vendor, bool json) {
  const char* progress = std::getenv("PROGRESS_CPUS");
  const CpuSet progress_cpus = progress ? parse_cpu_list(progress) : CpuSet{};
  const char* gpus =
      vendor == Vendor::kUnknown ? nullptr : std::getenv(visibility_variable(vendor));
  const int rank = local.world_rank.value_or(local.rank);
  if (json) {
    return one_line({{"host", host_name()},
                     {"rank", rank},
                     {"local_rank", local.rank},
                     {"cpus", thread_affinity()},
                     {"progress_cpus", progress_cpus},
                     {"memory", bound_memory()},
                     {"visible_gpus", gpus ? Json(gpus) : Json()}});
  }
  return fmt::format("{} rank {} local {}: cpus {} progress {} memory {} gpus {}\n", host_name(),
                     rank, local.rank, format_cpu_list(thread_affinity()),
                     list_or_dash(progress_cpus), list_or_dash(bound_memory()),
                     gpus && *gpus ? gpus : "-");
}

}  // namespace overlap::placement
