// Lays ranks out along one row of cores, such as a NUMA node's.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "placement/bind/request.hpp"
#include "placement/machine.hpp"

namespace overlap::placement {

struct RankCpus {
  std::vector<CpuSet> places;  // One for each thread.
  std::optional<int> progress_cpu;
  // The NUMA nodes of its cores. Empty if one has no memory, so that the kernel takes the nearest.
  std::set<int> memory;
  int numa = 0;  // As Core::numa, of its first core.

  [[nodiscard]] CpuSet cpus() const;
};

// Ranks are packed in order, unless choosing their cores does better and the request leaves that
// open. Empty if that many ranks do not fit. With request.oversubscribe they wrap around the row.
// request.progress is not kAuto.
std::optional<std::vector<RankCpus>> lay_out(const std::vector<Core>& row, int ranks,
                                             const Request& request);

// The most ranks that lay_out accepts, up to request.ranks.
int row_capacity(const std::vector<Core>& row, const Request& request);

}  // namespace overlap::placement
