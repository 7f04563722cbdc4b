// An RMA window of any kind.
#pragma once

#include <optional>

#include "micro/job/mpi.hpp"
#include "micro/ops/buffer.hpp"

namespace overlap::micro {

class Window {
 public:
  // Collective, as is the destructor. Throws Unsupported if this MPI cannot make one.
  // MPI chooses the place of an `allocate` window. With `lock_all`, it is locked for all ranks for
  // as long as it lives.
  Window(const Comm& comm, WindowKind kind, std::size_t bytes, const Place& place, bool lock_all);
  ~Window();
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  operator MPI_Win() const { return window_; }
  [[nodiscard]] const Region& local() const { return local_; }
  // The displacement of a byte of `rank`'s memory.
  [[nodiscard]] MPI_Aint at(int rank, std::size_t offset) const {
    return (bases_.empty() ? 0 : bases_[rank]) + static_cast<MPI_Aint>(offset);
  }
  // Orders this rank's own loads and stores against other ranks' operations.
  void sync() const;

 private:
  int open(const Comm& comm, WindowKind kind, std::size_t bytes, const Place& place);

  int rank_;
  bool lock_all_;
  std::optional<Buffer> own_;
  Region local_;
  std::vector<MPI_Aint> bases_;  // Only a dynamic window has them.
  MPI_Win window_ = MPI_WIN_NULL;
};

}  // namespace overlap::micro
