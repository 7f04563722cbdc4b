// Chooses a CPU for each rank's progress thread. Pure: it reads nothing from the machine.
#pragma once

#include <span>
#include <vector>

#include "placement/machine.hpp"

namespace overlap::placement {

// What a thread shares its CPU with, from best to worst.
enum class Sharing { dedicated, smt, shared, contended };

inline bool is_spare(Sharing sharing) { return sharing <= Sharing::smt; }

struct RankCpus {
  CpuSet bound;            // Where the rank computes.
  CpuSet allowed;          // Its cpuset.
  std::vector<int> named;  // PROGRESS_CPUS; ranks with equal lists take their turns from it.
};

struct Offload {
  int cpu = -1;  // -1: there is no other CPU, so the thread stays with its rank.
  Sharing sharing = Sharing::shared;

  bool operator==(const Offload&) const = default;
};

// One answer for each rank of a node: the CPU named for it, else a free core (nearest first), else
// a free SMT sibling, else the least loaded other CPU. No spare CPU is given out twice.
std::vector<Offload> plan_offload(const Machine& machine, std::span<const RankCpus> ranks);

// For a rank that knows nothing about its neighbours, so that only a named CPU counts as spare.
Offload plan_offload_alone(const Machine& machine, const RankCpus& rank, int local_rank);

}  // namespace overlap::placement
