// A node's CPUs as plain data, which is all that the planners see.
#pragma once

#include <string>
#include <vector>

#include "placement/cpu_set.hpp"

struct hwloc_topology;

namespace overlap::placement {

struct Core {
  CpuSet cpus;      // Its hardware threads that the job may use; never empty.
  int numa = 0;     // OS index of its NUMA node. Each die with none has a negative number.
  int package = 0;  // Socket.
  int l3 = 0;       // Cores with the same number share a level-3 cache, or have none.
  int speed = 0;    // Of its kind of core: higher is faster, and only the order means anything.
  bool has_memory = true;  // Whether that node has memory which the job may use.
};

struct Machine {
  std::vector<Core> cores;  // In topological order: neighbours share the most cache.

  [[nodiscard]] CpuSet cpus() const;
  // The same machine as a job with this cpuset sees it.
  [[nodiscard]] Machine restricted_to(const CpuSet& allowed) const;
};

// Reads a loaded hwloc topology.
Machine describe(hwloc_topology* topology);
// This node with every CPU, for ranks whose cpusets differ.
Machine whole_machine();
// From hwloc's synthetic notation, such as "pack:2 numa:1 core:4 pu:2".
Machine synthetic_machine(const std::string& description);

}  // namespace overlap::placement
