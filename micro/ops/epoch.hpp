// The calls that stand round one step's one-sided operations.
#pragma once

#include <vector>

#include "micro/ops/window.hpp"

namespace overlap::micro {

// The call in which an origin waits. For all but the last two, MPI_Win_lock_all is held throughout.
enum class Ending {
  requests,  // MPI_Waitall, which is the operation's own business.
  flush,
  flush_all,
  flush_local,
  flush_local_all,
  unlock,    // After MPI_Win_lock.
  complete,  // After MPI_Win_start; the targets post and wait.
};

constexpr bool needs_lock_all(Ending ending) { return ending < Ending::unlock; }

class Epoch {
 public:
  // `origins` post to this rank, and it posts to `targets`.
  Epoch(const Window& window, Ending ending, const std::vector<int>& origins,
        const std::vector<int>& targets);
  ~Epoch();
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;

  void open() const;
  void close() const;

 private:
  MPI_Win window_;
  Ending ending_;
  std::vector<int> targets_;
  // Only for Ending::complete, and only if they have members.
  MPI_Group origin_group_ = MPI_GROUP_NULL, target_group_ = MPI_GROUP_NULL;
};

}  // namespace overlap::micro
