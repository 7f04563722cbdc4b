// The collective operations, as a table. Rank 0 is the root, and a size is one rank's block.
#pragma once

#include "micro/ops/route.hpp"

namespace overlap::micro {

struct CollectiveKind {
  // nccl-tests' definitions: the bytes that a bandwidth counts, and its factor to bus bandwidth.
  enum class Volume { none, one_block, one_block_twice, all_blocks };

  std::string name;
  Route (*route)(const Comm&, std::size_t bytes);
  Volume volume;
  bool rooted = false;

  [[nodiscard]] double blocks(int ranks) const { return volume == Volume::all_blocks ? ranks : 1; }
  [[nodiscard]] double bus_factor(int ranks) const {
    if (volume == Volume::one_block) return 1;
    return (volume == Volume::one_block_twice ? 2 : 1) * (ranks - 1.0) / ranks;
  }
};

const std::vector<CollectiveKind>& collective_kinds();

}  // namespace overlap::micro
