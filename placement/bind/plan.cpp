#include "placement/bind/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>

#include "placement/bind/core_choice.hpp"

namespace overlap::placement {
namespace {

// How wide a rank may spread. It widens only when ranks that no GPU ties down would not fit.
enum class Span { kNumaNode, kPackage, kMachine };

struct Row {
  std::vector<Core> cores;
  int capacity = 0;
  std::vector<Drawback> drawbacks;  // For each further rank, up to the capacity.
};
using Rows = std::map<int, Row>;  // By NUMA node or package, as the span has it.

// One way to meet a request: a kind of CPU for the progress thread, and a span.
struct Attempt {
  Request request;
  Rows rows;
};

Attempt make_attempt(const Machine& machine, const Request& request, Span span) {
  Attempt attempt{request, {}};
  std::map<int, int> seen;
  for (const Core& core : machine.cores) {
    const int key = span == Span::kNumaNode ? core.numa : span == Span::kPackage ? core.package : 0;
    Row& row = attempt.rows[key];
    if (seen[core.numa]++ >= request.cpu_shift) row.cores.push_back(core);
  }
  for (auto& [key, row] : attempt.rows) {
    row.capacity = row_capacity(row.cores, request);
    row.drawbacks.resize(row.capacity);
    if (request.fixes_cores() || attempt.rows.size() == 1) continue;
    std::ranges::transform(
        choose_cores(row.cores, row.capacity, request), row.drawbacks.begin(),
        [&cores = row.cores](const RankCores& rank) { return drawback_of(cores, rank); });
  }
  return attempt;
}

std::vector<Gpu> select_gpus(const std::vector<Gpu>& visible, const Request& request) {
  std::vector<Gpu> selected;
  const auto wanted = static_cast<std::size_t>(request.num_gpus.value_or(visible.size()));
  for (std::size_t i = request.gpu_start; i < visible.size() && selected.size() < wanted;
       i += request.gpu_stride) {
    selected.push_back(visible[i]);
  }
  if (request.num_gpus ? selected.size() < wanted : selected.empty() && !visible.empty()) {
    throw std::invalid_argument{fmt::format(
        "{} GPU(s) were asked for from GPU_START={} with GPU_STRIDE={}, but this job sees {}",
        request.num_gpus.value_or(1), request.gpu_start, request.gpu_stride, visible.size())};
  }
  return selected;
}

// Each rank's GPU. With GPUs to spare, those that have none of the job's CPUs near go unused.
std::vector<Gpu> deal_gpus(std::vector<Gpu> gpus, int ranks, const Rows& rows) {
  for (std::size_t i = gpus.size(); i-- > 0 && std::ssize(gpus) > ranks;) {
    const std::optional<int> numa = gpus[i].numa;
    if (numa && !rows.contains(*numa)) gpus.erase(gpus.begin() + static_cast<std::ptrdiff_t>(i));
  }
  const std::size_t used = std::min<std::size_t>(gpus.size(), ranks);
  std::vector<Gpu> dealt;
  for (int rank = 0; rank < ranks && used > 0; ++rank) dealt.push_back(gpus[rank * used / ranks]);
  return dealt;
}

int numa_distance(const Node& node, std::optional<int> from, int to) {
  if (!from || !node.numa_distance.contains(*from)) return 0;
  const std::map<int, int>& distances = node.numa_distance.at(*from);
  return distances.contains(to) ? distances.at(to) : std::numeric_limits<int>::max();
}

// The row with room that is nearest to a NUMA node, then has the best cores left, then is least
// crowded, then has memory.
std::optional<int> best_row(const Node& node, const Rows& rows, std::map<int, int>& load,
                            std::optional<int> near) {
  std::optional<std::tuple<int, int, bool, double, bool, int>> best;
  for (const auto& [key, row] : rows) {
    if (load[key] >= row.capacity) continue;
    const Drawback& next = row.drawbacks[load[key]];
    const std::tuple score{numa_distance(node, near, key),
                           next.slowness,
                           next.spans_caches,
                           load[key] / static_cast<double>(row.cores.size()),
                           !row.cores.front().has_memory,
                           key};
    if (!best || score < *best) best = score;
  }
  return best ? std::optional{std::get<5>(*best)} : std::nullopt;
}

// Each rank's row, or nothing if some rank finds no room.
std::optional<std::vector<int>> assign_rows(const Node& node, const Rows& rows,
                                            const std::vector<Gpu>& gpu_of_rank, int ranks) {
  std::vector<int> row_of_rank(ranks);
  std::map<int, int> load;
  std::vector<std::pair<int, std::optional<int>>> homeless;
  for (int rank = 0; rank < ranks; ++rank) {
    const std::optional<int> numa = gpu_of_rank.empty() ? std::nullopt : gpu_of_rank[rank].numa;
    if (!numa || !rows.contains(*numa)) {
      homeless.emplace_back(rank, numa);
    } else if (++load[row_of_rank[rank] = *numa] > rows.at(*numa).capacity) {
      return std::nullopt;
    }
  }
  for (const auto& [rank, near] : homeless) {
    const std::optional<int> row = best_row(node, rows, load, near);
    if (!row) return std::nullopt;
    ++load[row_of_rank[rank] = *row];
  }
  // Neighbouring ranks talk most, so where the order is free they stay together.
  const bool free_order = std::ssize(homeless) == ranks &&
                          std::ranges::none_of(homeless, [](auto one) { return !!one.second; });
  if (free_order) {
    std::ranges::sort(row_of_rank, {}, [&](int key) {
      return key < 0 ? std::pair{1, -key} : std::pair{0, key};
    });
  }
  return row_of_rank;
}

std::optional<std::vector<RankPlan>> try_attempt(const Node& node, const Attempt& attempt,
                                                 const std::vector<Gpu>& gpus, int ranks) {
  const std::vector<Gpu> gpu_of_rank = deal_gpus(gpus, ranks, attempt.rows);
  const auto row_of_rank = assign_rows(node, attempt.rows, gpu_of_rank, ranks);
  if (!row_of_rank) return std::nullopt;
  std::vector<RankPlan> plan(ranks);
  for (const auto& [key, row] : attempt.rows) {
    const auto count = static_cast<int>(std::ranges::count(*row_of_rank, key));
    const std::vector<RankCpus> layout = lay_out(row.cores, count, attempt.request).value();
    for (int rank = 0, next = 0; rank < ranks; ++rank) {
      if ((*row_of_rank)[rank] != key) continue;
      plan[rank] = {layout[next++], gpus.empty() ? std::nullopt : std::optional{gpu_of_rank[rank]}};
    }
  }
  return plan;
}

// In order of preference. A rank inside one NUMA node matters more than a progress core.
std::vector<Attempt> list_attempts(const Machine& machine, Request request, bool tied_to_gpus) {
  const bool may_oversubscribe = std::exchange(request.oversubscribe, false);
  std::vector<ProgressCpu> choices{request.progress};
  if (request.progress == ProgressCpu::kAuto) {
    choices = {ProgressCpu::kCore, ProgressCpu::kSmt, ProgressCpu::kNone};
  }
  std::vector<Attempt> attempts;
  Span narrowest = Span::kMachine;  // That holds one rank.
  for (const Span span : {Span::kNumaNode, Span::kPackage, Span::kMachine}) {
    for (const ProgressCpu progress : choices) {
      request.progress = progress;
      attempts.push_back(make_attempt(machine, request, span));
    }
    const bool holds_one = std::ranges::any_of(
        attempts.back().rows, [](const auto& entry) { return entry.second.capacity > 0; });
    if (holds_one || tied_to_gpus) narrowest = std::min(narrowest, span);
    if (tied_to_gpus) break;
  }
  request.oversubscribe = true;
  if (may_oversubscribe) attempts.push_back(make_attempt(machine, request, narrowest));
  return attempts;
}

std::string explain_refusal(const Machine& machine, const Request& request, bool tied, int most) {
  std::string each = fmt::format("{} thread(s)", request.threads);
  if (request.progress == ProgressCpu::kCore) each += " and a progress core";
  if (request.progress == ProgressCpu::kSmt) each += " and an SMT sibling for progress";
  std::string settings;
  if (request.rank_stride) settings += fmt::format(" RANK_STRIDE={}", *request.rank_stride);
  if (request.omp_stride != 1) settings += fmt::format(" OMP_STRIDE={}", request.omp_stride);
  if (request.cpu_shift != 0) settings += fmt::format(" CPU_SHIFT={}", request.cpu_shift);
  if (request.cpu_for_os != 0) settings += fmt::format(" CPU_FOR_OS={}", request.cpu_for_os);
  const bool lacks_smt =
      request.progress == ProgressCpu::kSmt &&
      std::ranges::any_of(machine.cores, [](const Core& core) { return core.cpus.size() < 2; });
  return fmt::format(
      "{} rank(s) with {} each do not fit in this job's {} core(s) (CPUs {}){}{}{}: at most {} "
      "rank(s) would fit. {}",
      request.ranks, each, machine.cores.size(), format_cpu_list(machine.cpus()),
      tied ? ", each in its GPU's NUMA node" : "", settings.empty() ? "" : ", with", settings, most,
      lacks_smt               ? "Some cores have no SMT sibling; choose another --progress"
      : request.oversubscribe ? "Lower CPU_SHIFT"
                              : "Ask for less, or share cores with --oversubscribe");
}

}  // namespace

std::vector<RankPlan> plan_node(const Node& node, const Request& request) {
  const std::vector<Gpu> gpus = select_gpus(node.gpus.devices, request);
  const bool tied = std::ranges::any_of(gpus, [](const Gpu& gpu) { return gpu.numa.has_value(); });
  const std::vector<Attempt> attempts = list_attempts(node.machine, request, tied);
  const auto plan_for = [&](int ranks) -> std::optional<std::vector<RankPlan>> {
    for (const Attempt& attempt : attempts) {
      if (auto plan = try_attempt(node, attempt, gpus, ranks)) return plan;
    }
    return std::nullopt;
  };
  if (auto plan = plan_for(request.ranks)) return *std::move(plan);
  // Counted down, since a different number of ranks falls on the GPUs in different blocks.
  int most = std::min(request.ranks - 1, static_cast<int>(node.machine.cores.size()));
  while (most > 0 && !plan_for(most)) --most;
  throw Refusal{explain_refusal(node.machine, request, tied, most), most};
}

}  // namespace overlap::placement
