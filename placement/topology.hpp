// Owns an hwloc topology. Configure it through get(), then load it.
#pragma once

#include <hwloc.h>

#include <stdexcept>

namespace overlap::placement {

class Topology {
 public:
  Topology() {
    if (hwloc_topology_init(&handle_) != 0) throw std::runtime_error{"hwloc failed to start"};
  }
  ~Topology() { hwloc_topology_destroy(handle_); }
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;

  void load() const {
    if (hwloc_topology_load(handle_) != 0) {
      throw std::runtime_error{"hwloc cannot read the machine's topology"};
    }
  }
  [[nodiscard]] hwloc_topology_t get() const { return handle_; }

 private:
  hwloc_topology_t handle_{};
};

}  // namespace overlap::placement
