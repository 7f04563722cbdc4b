#include "placement/bind/layout.hpp"

#include <algorithm>
#include <cstdint>

namespace overlap::placement {
namespace {

std::size_t first_core(int rank, const Request& request) {
  const std::size_t packed = static_cast<std::size_t>(request.threads) * request.omp_stride +
                             request.cpu_for_os + (request.progress == ProgressSeat::kCore ? 1 : 0);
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

}  // namespace

CpuSet RankCpus::cpus() const {
  CpuSet all;
  for (const CpuSet& place : places) all.insert(place.begin(), place.end());
  return all;
}

std::optional<std::vector<RankCpus>> lay_out(const std::vector<Core>& row, int ranks,
                                             const Request& request) {
  if (ranks > 0 && row.empty()) return std::nullopt;
  std::vector<RankCpus> layout(ranks);
  std::vector<bool> taken(row.size());
  for (int rank = 0; rank < ranks; ++rank) {
    for (int thread = 0; thread < request.threads; ++thread) {
      const std::size_t wanted = thread_core(rank, thread, request);
      const std::size_t core = wanted % row.size();
      if ((core != wanted || taken[core]) && !request.oversubscribe) return std::nullopt;
      taken[core] = true;
      layout[rank].places.push_back(row[core].cpus);
      layout[rank].memory.insert(row[core].numa);
    }
  }
  // The strides fix the threads' cores, so the other cores come from what those leave.
  for (int rank = 0; rank < ranks; ++rank) {
    const std::size_t next = thread_core(rank, request.threads - 1, request) + 1;
    if (request.progress == ProgressSeat::kCore) {
      const std::optional<std::size_t> core = take_free_core(taken, next);
      if (!core && !request.oversubscribe) return std::nullopt;
      layout[rank].progress_cpu = *row[core.value_or(next % row.size())].cpus.begin();
    } else if (request.progress == ProgressSeat::kSmt) {
      layout[rank].progress_cpu = take_sibling(layout[rank].places);
      if (!layout[rank].progress_cpu) return std::nullopt;
    }
  }
  const bool os_has_room =
      std::count(taken.begin(), taken.end(), false) >= std::int64_t{ranks} * request.cpu_for_os;
  if (!os_has_room && !request.oversubscribe) return std::nullopt;
  return layout;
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
