// Chooses ranks' cores by their speed and their L3, where no stride dictates them.
#pragma once

#include <optional>
#include <vector>

#include "placement/bind/request.hpp"
#include "placement/machine.hpp"

namespace overlap::placement {

// Positions in a row of cores.
struct RankCores {
  std::vector<std::size_t> threads;
  std::optional<std::size_t> progress;
};

// Less is better. Threads wait for the slowest of them, so speed counts for more than the cache.
struct Drawback {
  int slowness = 0;
  bool spans_caches = false;
};

Drawback drawback_of(const std::vector<Core>& row, const RankCores& rank);

// Each rank in turn takes the cores with the least drawback, so that later ranks do not change the
// threads of earlier ones. Progress cores come from what is left. The row must have enough cores.
std::vector<RankCores> choose_cores(const std::vector<Core>& row, int ranks,
                                    const Request& request);

}  // namespace overlap::placement
