// How libprogress_preload reaches the one runtime in libprogress. Private to the two, which must
// come from the same build.
#pragma once

#include <functional>

#include "progress/gate.hpp"
#include "progress/progress.h"

namespace overlap::progress {

struct Attachment {
  Gate* gate;  // Null: check the settings, but start no thread. Lives as long as the process.
  std::function<void()> on_thread_start;
  std::function<void()> before_burst;
};

class PreloadPort {
 public:
  // Starts the thread, which runs until the program calls the API. Collective unless PROGRESS_LOCAL
  // is set. Returns a PROGRESS_ERR_ code, after printing its cause.
  virtual int attach(const Attachment& attachment) = 0;
  // The placement is that of the last thread, if it has ended.
  virtual progress_stats last_stats() = 0;
  // Joins the thread and makes the barrier; only the first call does anything.
  virtual void before_mpi_finalize() = 0;

 protected:
  ~PreloadPort() = default;
};

}  // namespace overlap::progress

// Null if `build` is not this library's OVERLAP_BUILD.
extern "C" [[gnu::visibility("default")]] overlap::progress::PreloadPort* progress_private_port(
    const char* build);
