// Describes a node for the planner, from hwloc and the GPU drivers' files.
#pragma once

#include <string>

#include "placement/bind/node.hpp"

namespace overlap::placement {

// `source` is an XML file from lstopo, hwloc's synthetic notation, or empty for this machine.
// The CPUs are those of the cgroup's cpuset. Throws std::invalid_argument if it is neither.
Node discover_node(const std::string& source, Vendor vendor);

// Replaces the GPUs with ones in these NUMA nodes, keeping the UUIDs if the count agrees.
void override_gpu_numa(Node& node, const std::vector<int>& numa_of_gpu);

}  // namespace overlap::placement
