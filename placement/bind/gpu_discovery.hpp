// Finds GPUs and their NUMA nodes without starting a vendor's runtime, which takes seconds.
#pragma once

#include <filesystem>

#include "placement/bind/node.hpp"

namespace overlap::placement {

// Both take the wanted vendor's GPUs. For kUnknown, NVIDIA's come first: beside them, an AMD
// device is usually the CPU's own graphics.

// The GPUs that this process may open, from the drivers' files under `root`.
Gpus gpus_in_sysfs(Vendor wanted, const std::filesystem::path& root = "/");
// The GPUs in a topology that was loaded with its I/O devices.
Gpus gpus_in_topology(Vendor wanted, hwloc_topology* topology);

}  // namespace overlap::placement
