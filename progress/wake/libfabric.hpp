// Stands between the MPI and libfabric: to see the engine turn on any provider, and to give the
// completion queues a descriptor on those that are known to signal it. What the program opens
// itself stays as it is.
#pragma once

#include "progress/wake/fabric.hpp"

namespace overlap::progress {

class Libfabric final : public Fabric {
 public:
  Libfabric() : Fabric{"libfabric"} {}
  void after_load(const loader::Object& object) override;
};

}  // namespace overlap::progress
