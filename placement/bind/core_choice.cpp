#include "placement/bind/core_choice.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>

namespace overlap::placement {
namespace {

using Positions = std::vector<std::size_t>;

// `idle` has the fastest cores first.
Positions take_threads(const std::vector<Core>& row, Positions& idle, int threads) {
  // No choice can avoid a core this slow, and none needs a slower one.
  const int speed = row[idle[threads - 1]].speed;
  std::map<int, Positions> by_cache;
  for (const std::size_t core : idle) {
    if (row[core].speed >= speed) by_cache[row[core].l3].push_back(core);
  }
  // The emptiest L3, which spreads the ranks and leaves each room for a progress core.
  const auto emptiest =
      std::ranges::max_element(by_cache, {}, [](const auto& cache) { return cache.second.size(); });
  const Positions& source = std::ssize(emptiest->second) >= threads ? emptiest->second : idle;
  Positions taken{source.begin(), source.begin() + threads};
  std::ranges::sort(taken);
  std::erase_if(idle, [&](std::size_t core) { return std::ranges::binary_search(taken, core); });
  return taken;
}

// Every rank has its turn in its own L3 before any reaches into another's.
void take_progress_cores(const std::vector<Core>& row, Positions& idle,
                         std::vector<RankCores>& ranks) {
  for (const bool any_cache : {false, true}) {
    for (RankCores& rank : ranks) {
      if (rank.progress) continue;
      const std::size_t last = rank.threads.back();
      const auto best = std::ranges::min_element(idle, {}, [&](std::size_t core) {
        return std::tuple{row[core].l3 != row[last].l3, row[core].numa != row[last].numa,
                          row[core].speed, std::max(core, last) - std::min(core, last)};
      });
      if (!any_cache && row[*best].l3 != row[last].l3) continue;
      rank.progress = *best;
      idle.erase(best);
    }
  }
}

}  // namespace

Drawback drawback_of(const std::vector<Core>& row, const RankCores& rank) {
  const Core& first = row[rank.threads.front()];
  Drawback drawback{.slowness = -first.speed};
  for (const std::size_t core : rank.threads) {
    drawback.slowness = std::max(drawback.slowness, -row[core].speed);
    drawback.spans_caches |= row[core].l3 != first.l3;
  }
  return drawback;
}

std::vector<RankCores> choose_cores(const std::vector<Core>& row, int ranks,
                                    const Request& request) {
  Positions idle(row.size());
  std::iota(idle.begin(), idle.end(), 0);
  std::ranges::stable_sort(idle, std::greater{}, [&](std::size_t core) { return row[core].speed; });
  std::vector<RankCores> chosen(ranks);
  for (RankCores& rank : chosen) rank.threads = take_threads(row, idle, request.threads);
  if (request.progress == ProgressCpu::kCore) take_progress_cores(row, idle, chosen);
  return chosen;
}

}  // namespace overlap::placement
