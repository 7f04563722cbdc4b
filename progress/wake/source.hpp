// A way in which the network can wake the thread. Each has a file in this folder, and a line in
// sources.cpp. The doorbell and the timer need no descriptor of the MPI's, and are always there.
#pragma once

#include <poll.h>

#include <span>
#include <vector>

#include "progress/base/instance.hpp"
#include "progress/loader/object.hpp"
#include "progress/wake/engine.hpp"

namespace overlap::progress {

class WakeSource {
 public:
  // Its name in the report's `wake_sources`, or null if this rank does not really have it.
  [[nodiscard]] virtual const char* name() = 0;

  // For each loaded object, before its code runs; and once after MPI_Init.
  virtual void after_load(const loader::Object& /*object*/) {}
  virtual void after_mpi_init() {}

  // On the thread, while no other is inside MPI.

  virtual void before_burst() {}
  // Adds the descriptors to sleep on. False if events are waiting, and MPI must be polled first.
  [[nodiscard]] virtual bool arm(std::vector<pollfd>& descriptors) = 0;

 protected:
  ~WakeSource() = default;  // They last as long as the process.
};

std::span<WakeSource* const> wake_sources();

// Which events a source should ask its library for. Except `regardless`, only where that leaves the
// job's transports as they were.
enum class Events { no, from_other_nodes, from_all, regardless };
// Set as MPI_Init begins, if there can be a thread.
inline constinit Events events_wanted = Events::no;

}  // namespace overlap::progress
