// Lets a loop of one short operation and its flush pass without bookkeeping, which would add a
// twentieth to its time. It opens only at a flush that did not need to ring, so the window's record
// says that nothing is pending, and any other call on a window closes it. For one thread at a time.
#pragma once

#include <mpi.h>

#include "progress/preload/windows.hpp"

namespace overlap::preload {

class Shortcut {
 public:
  void open(MPI_Win window, int rank, Step step, const Routine& routine) {
    window_ = window;
    rank_ = rank;
    step_ = step;
    kinds_ = routine.kinds;
    bursts_ = &routine.peer->bell->bursts;
    seen_bursts_ = routine.peer->seen_bursts;
    left_ = kSkips;
    routine.peer->skips = 0;  // These take their place.
  }
  void close() { left_ = 0; }

  // It ends at an operation, so that the flush which follows knows what it completes.
  bool covers_access(MPI_Win window, int rank, Kinds kinds) {
    const bool covered = left_ > 1 && window == window_ && rank == rank_ && kinds == kinds_ &&
                         bursts_->load(std::memory_order_relaxed) == seen_bursts_;
    if (covered) --left_;
    return covered;
  }
  [[nodiscard]] bool covers_flush(MPI_Win window, int rank, Step step) const {
    return left_ > 0 && window == window_ && rank == rank_ && step == step_;
  }

 private:
  int left_ = 0;
  int rank_ = 0;
  MPI_Win window_{};
  Step step_ = Step::flush;
  Kinds kinds_ = 0;
  // If the target's thread runs, the target has left MPI.
  const std::atomic<std::uint32_t>* bursts_ = nullptr;
  std::uint32_t seen_bursts_ = 0;
};

}  // namespace overlap::preload
