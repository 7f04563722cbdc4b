#include "placement/bind/layout.hpp"

#include <algorithm>
#include <cstdint>

#include "placement/bind/core_choice.hpp"

namespace overlap::placement {
namespace {

std::size_t first_core(int rank, const Request& request) {
  const std::size_t packed = static_cast<std::size_t>(request.threads) * request.omp_stride +
                             request.cpu_for_os + (request.progress == ProgressCpu::kCore ? 1 : 0);
  return rank * (request.rank_stride ? *request.rank_stride : packed);
}

std::size_t thread_core(int rank, int thread, const Request& request) {
  return first_core(rank, request) + static_cast<std::size_t>(thread) * request.omp_stride;
}

// Takes the first free core from `start` on, going round the row.
std::optional<std::size_t> take_free_core(std::vector<bool>& taken, std::size_t start) {
  for (std::size_t step = 0; step < taken.size(); ++step) {
    const std::size_t core = (start + step) % taken.size();
    if (taken[core]) continue;
    taken[core] = true;
    return core;
  }
  return std::nullopt;
}

// Takes the sibling from the last thread that has one: the first thread also runs the serial parts.
std::optional<int> take_sibling(std::vector<CpuSet>& places) {
  const auto last = std::find_if(places.rbegin(), places.rend(),
                                 [](const CpuSet& place) { return place.size() > 1; });
  if (last == places.rend()) return std::nullopt;
  const int sibling = *last->rbegin();
  for (CpuSet& place : places) place.erase(sibling);
  return sibling;
}

std::optional<std::vector<RankCores>> follow_strides(const std::vector<Core>& row, int ranks,
                                                     const Request& request) {
  if (ranks > 0 && row.empty()) return std::nullopt;
  std::vector<RankCores> cores(ranks);
  std::vector<bool> taken(row.size());
  for (int rank = 0; rank < ranks; ++rank) {
    for (int thread = 0; thread < request.threads; ++thread) {
      const std::size_t wanted = thread_core(rank, thread, request);
      const std::size_t core = wanted % row.size();
      if ((core != wanted || taken[core]) && !request.oversubscribe) return std::nullopt;
      taken[core] = true;
      cores[rank].threads.push_back(core);
    }
  }
  // The strides fix the threads' cores, so the other cores come from what those leave.
  for (int rank = 0; rank < ranks && request.progress == ProgressCpu::kCore; ++rank) {
    const std::size_t next = cores[rank].threads.back() + 1;
    const std::optional<std::size_t> core = take_free_core(taken, next);
    if (!core && !request.oversubscribe) return std::nullopt;
    cores[rank].progress = core.value_or(next % row.size());
  }
  const bool os_has_room =
      std::count(taken.begin(), taken.end(), false) >= std::int64_t{ranks} * request.cpu_for_os;
  if (!os_has_room && !request.oversubscribe) return std::nullopt;
  return cores;
}

// Empty if a rank lacks the SMT sibling that was asked for.
std::optional<std::vector<RankCpus>> to_cpus(const std::vector<Core>& row,
                                             const std::vector<RankCores>& ranks,
                                             const Request& request) {
  std::vector<RankCpus> layout;
  for (const RankCores& cores : ranks) {
    RankCpus& rank = layout.emplace_back();
    for (const std::size_t core : cores.threads) {
      rank.places.push_back(row[core].cpus);
      rank.memory.insert(row[core].numa);
    }
    rank.numa = row[cores.threads.front()].numa;
    const auto has_memory = [&](std::size_t core) { return row[core].has_memory; };
    if (!std::ranges::all_of(cores.threads, has_memory)) rank.memory.clear();
    if (cores.progress) rank.progress_cpu = *row[*cores.progress].cpus.begin();
    if (request.progress == ProgressCpu::kSmt) {
      rank.progress_cpu = take_sibling(rank.places);
      if (!rank.progress_cpu) return std::nullopt;
    }
  }
  return layout;
}

// The ranks whose threads span several L3s, and those whose progress core is in another.
std::pair<int, int> cache_crossings(const std::vector<Core>& row,
                                    const std::vector<RankCores>& ranks) {
  std::pair crossings{0, 0};
  for (const RankCores& rank : ranks) {
    crossings.first += drawback_of(row, rank).spans_caches ? 1 : 0;
    if (rank.progress && row[*rank.progress].l3 != row[rank.threads.back()].l3) ++crossings.second;
  }
  return crossings;
}

}  // namespace

CpuSet RankCpus::cpus() const {
  CpuSet all;
  for (const CpuSet& place : places) all.insert(place.begin(), place.end());
  return all;
}

std::optional<std::vector<RankCpus>> lay_out(const std::vector<Core>& row, int ranks,
                                             const Request& request) {
  const std::optional<std::vector<RankCores>> strided = follow_strides(row, ranks, request);
  if (!strided) return std::nullopt;
  if (request.fixes_cores()) return to_cpus(row, *strided, request);
  const bool one_kind =
      std::ranges::all_of(row, [&](const Core& core) { return core.speed == row[0].speed; });
  const auto crossings = cache_crossings(row, *strided);
  auto packed = to_cpus(row, *strided, request);
  if (one_kind && (!packed || crossings == std::pair{0, 0})) return packed;

  std::vector<RankCores> chosen = choose_cores(row, ranks, request);
  if (one_kind && cache_crossings(row, chosen) >= crossings) return packed;
  // Neighbouring ranks talk most, so they get neighbouring cores.
  std::ranges::sort(chosen, {}, &RankCores::threads);
  auto better = to_cpus(row, chosen, request);
  return one_kind && !better ? packed : better;
}

int row_capacity(const std::vector<Core>& row, const Request& request) {
  int fits = 0;
  int most = request.ranks;
  if (!request.oversubscribe) most = std::min(most, static_cast<int>(row.size()));
  while (fits < most) {
    const int middle = (fits + most + 1) / 2;
    if (lay_out(row, middle, request)) {
      fits = middle;
    } else {
      most = middle - 1;
    }
  }
  return fits;
}

}  // namespace overlap::placement
