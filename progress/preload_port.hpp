// How libprogress_preload reaches the one runtime in libprogress. Private to the two, which must
// come from the same build.
#pragma once

#include <functional>

#include "progress/gate.hpp"
#include "progress/progress.h"
#include "progress/waits.hpp"

namespace overlap::progress {

// What the pointers name lives as long as the process.
struct Attachment {
  Gate* gate;  // Held once, for the runtime to release. Null: check the settings, start no thread.
  std::function<void()> on_thread_start;
  std::function<void()> before_burst;
  const Waits* waits;  // Read in before_mpi_finalize.
  bool* timed;         // Set by attach, if there will be a report.
};

class PreloadPort {
 public:
  // Starts the thread, which runs until the program calls the API. Collective unless PROGRESS_LOCAL
  // is set. Returns a PROGRESS_ERR_ code, after printing its cause.
  virtual int attach(const Attachment& attachment) = 0;
  // Joins the thread. The report and the barrier follow, here or inside MPI_Finalize.
  virtual void before_mpi_finalize() = 0;

 protected:
  ~PreloadPort() = default;
};

}  // namespace overlap::progress

// Null if `build` is not this library's OVERLAP_BUILD.
extern "C" [[gnu::visibility("default")]] overlap::progress::PreloadPort* progress_private_port(
    const char* build);
