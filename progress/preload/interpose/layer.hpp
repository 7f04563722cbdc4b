// The state that every wrapper reads.
#pragma once

#include <utility>

#include "progress/preload/tracking/traffic.hpp"
#include "progress/runtime.hpp"

namespace overlap::preload {

struct ThreadState {
  // On the full path, or the progress thread; see is_nested().
  bool nested;
  bool is_progress_thread;
  bool initialized_mpi;
  // The same, if the gate has Entry::baton.
  bool has_baton;
  // The last datatype whose size was asked. A stale entry only misjudges the work.
  MPI_Datatype type;
  int type_bytes;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

struct Layer {
  // Set from MPI_Init to MPI_Finalize, which MPI orders against all calls that use what it points
  // to; cleared in the child of a fork.
  std::atomic<Traffic*> traffic{nullptr};
  // The one thread that may take the fast path, if any. Cleared before `traffic` is.
  std::atomic<const ThreadState*> fast_thread{nullptr};
  // Set by any thread, to have the program's next call catch_up(). Sequentially consistent with
  // `fast_thread`, so that the fast path is never open while this is set.
  std::atomic<bool> behind{false};

  // These are written inside MPI_Init.
  progress::Runtime* runtime = nullptr;
  bool timed = false;
  bool observing = false;
  bool program_is_threaded = false;  // It asked for MPI_THREAD_MULTIPLE, and got that.

  void fall_behind() {
    behind = true;
    fast_thread = nullptr;
  }
  void end() {
    fast_thread = nullptr;
    traffic = nullptr;
  }
};
inline constinit Layer layer;

// Marks the calling thread as nested while it lives.
class Nested {
 public:
  Nested() : was_{std::exchange(this_thread.nested, true)} {}
  ~Nested() { this_thread.nested = was_; }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  bool was_;
};

// MPI-IO, other tools and callbacks all re-enter. The fast path leaves its mark only in the gate.
inline bool is_nested(const Traffic* traffic) {
  return this_thread.nested || (this_thread.has_baton && traffic != nullptr &&
                                progress::Activity::inside(
                                    traffic->gate.bell().activity.load(std::memory_order_relaxed)));
}

}  // namespace overlap::preload
