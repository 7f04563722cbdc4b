// A node as the planner sees it: the job's CPUs, the NUMA nodes and the GPUs.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "placement/machine.hpp"

namespace overlap::placement {

// The most NUMA nodes that Linux can be configured for.
constexpr int kMaxNumaNodes = 1024;

enum class Vendor { kUnknown, kAmd, kNvidia };

struct Gpu {
  int index = 0;            // In the vendor's order, before any visibility variable applies.
  std::optional<int> numa;  // Empty if the machine does not say.
  std::string uuid;         // Such as GPU-8d2f...; empty if unknown.
  std::string name;         // What selects it in the visibility variable: an index or a UUID.
};

struct Gpus {
  Vendor vendor = Vendor::kUnknown;
  std::vector<Gpu> devices;

  void add(std::optional<int> numa, const std::string& uuid = {}) {
    const int index = static_cast<int>(devices.size());
    devices.push_back({index, numa, uuid, std::to_string(index)});
  }
};

struct Node {
  Machine machine;
  // By OS index, from and to every NUMA node, even one with no CPU for this job.
  std::map<int, std::map<int, int>> numa_distance;
  Gpus gpus;
};

}  // namespace overlap::placement
