#include "placement/machine.hpp"

#include <hwloc.h>

#include <algorithm>
#include <stdexcept>

#include "placement/topology.hpp"

namespace overlap::placement {
namespace {

int index_of_ancestor(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t pu) {
  hwloc_obj_t ancestor = hwloc_get_ancestor_obj_by_type(topology, type, pu);
  return ancestor ? static_cast<int>(ancestor->logical_index) : 0;
}

int numa_of(hwloc_obj_t pu) {
  if (!hwloc_bitmap_iszero(pu->nodeset)) return hwloc_bitmap_first(pu->nodeset);
  hwloc_obj_t die = pu;
  while (die->parent && hwloc_bitmap_iszero(die->parent->nodeset)) die = die->parent;
  return -1 - hwloc_bitmap_first(die->cpuset);
}

// hwloc's "efficiency" rises with performance, and is -1 for kinds that it cannot rank.
int speed_of([[maybe_unused]] hwloc_topology_t topology, [[maybe_unused]] hwloc_obj_t pu) {
  int efficiency = 0;
#if HWLOC_API_VERSION >= 0x00020400
  if (const int kind = hwloc_cpukinds_get_by_cpuset(topology, pu->cpuset, 0); kind >= 0) {
    hwloc_cpukinds_get_info(topology, kind, nullptr, &efficiency, nullptr, nullptr, 0);
  }
#endif
  return std::max(0, efficiency);
}

}  // namespace

CpuSet Machine::cpus() const {
  CpuSet all;
  for (const Core& core : cores) all.insert(core.cpus.begin(), core.cpus.end());
  return all;
}

Machine Machine::restricted_to(const CpuSet& allowed) const {
  Machine narrowed;
  for (Core core : cores) {
    std::erase_if(core.cpus, [&](int cpu) { return !allowed.contains(cpu); });
    if (!core.cpus.empty()) narrowed.cores.push_back(std::move(core));
  }
  return narrowed;
}

Machine describe(hwloc_topology* topology) {
  Machine machine;
  const hwloc_const_nodeset_t usable_memory = hwloc_topology_get_allowed_nodeset(topology);
  hwloc_obj_t last_core = nullptr;
  for (hwloc_obj_t pu = nullptr; (pu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, pu));) {
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, pu);
    if (core == nullptr || core != last_core) {
      machine.cores.push_back(
          {.cpus = {},
           .numa = numa_of(pu),
           .package = index_of_ancestor(topology, HWLOC_OBJ_PACKAGE, pu),
           .l3 = index_of_ancestor(topology, HWLOC_OBJ_L3CACHE, pu),
           .speed = speed_of(topology, pu),
           .has_memory = hwloc_bitmap_intersects(pu->nodeset, usable_memory) != 0});
    }
    machine.cores.back().cpus.insert(static_cast<int>(pu->os_index));
    last_core = core;
  }
  return machine;
}

Machine whole_machine() {
  const Topology topology;
  unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x00020500
  flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;  // Or discovery visits every rank's CPU.
#endif
  hwloc_topology_set_flags(topology.get(), flags);
  topology.load();
  return describe(topology.get());
}

Machine synthetic_machine(const std::string& description) {
  const Topology topology;
  if (hwloc_topology_set_synthetic(topology.get(), description.c_str()) != 0) {
    throw std::invalid_argument{"'" + description + "' is not a synthetic hwloc topology"};
  }
  topology.load();
  return describe(topology.get());
}

}  // namespace overlap::placement
