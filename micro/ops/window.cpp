#include "micro/ops/window.hpp"

#include <fmt/format.h>

#include <exception>

#include "micro/cli/errors.hpp"
#include "support/node.hpp"

namespace overlap::micro {
namespace {

std::string why_no_window(WindowKind kind, int result) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return fmt::format("this MPI cannot make a window of kind {} here ({}){}",
                     kWindowNames[static_cast<std::size_t>(kind)], mpi_error_text(result),
                     level == MPI_THREAD_MULTIPLE
                         ? "; some transports refuse MPI_THREAD_MULTIPLE, so try --thread-level "
                           "serialized"
                         : "");
}

}  // namespace

Window::Window(const Comm& comm, WindowKind kind, std::size_t bytes, const Place& place,
               bool lock_all)
    : rank_{comm.rank()}, lock_all_{lock_all} {
  const int result = open(comm, kind, padded(bytes), place);
  const std::string problem =
      support::first_error(result == MPI_SUCCESS ? "" : why_no_window(kind, result));
  if (!problem.empty()) throw Unsupported{problem};
  OVERLAP_CHECK(MPI_Win_set_errhandler(window_, MPI_ERRORS_RETURN));

  if (kind == WindowKind::dynamic) {
    OVERLAP_CHECK(MPI_Win_attach(window_, local_.data(), static_cast<MPI_Aint>(local_.bytes())));
    MPI_Aint base = 0;
    OVERLAP_CHECK(MPI_Get_address(local_.data(), &base));
    bases_.resize(comm.size());
    OVERLAP_CHECK(MPI_Allgather(&base, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, comm));
  }
  if (lock_all_) OVERLAP_CHECK(MPI_Win_lock_all(0, window_));
}

void Window::sync() const {
  if (!lock_all_) OVERLAP_CHECK(MPI_Win_lock(MPI_LOCK_SHARED, rank_, 0, window_));
  OVERLAP_CHECK(MPI_Win_sync(window_));
  if (!lock_all_) OVERLAP_CHECK(MPI_Win_unlock(rank_, window_));
}

int Window::open(const Comm& comm, WindowKind kind, std::size_t bytes, const Place& place) {
  const auto size = static_cast<MPI_Aint>(bytes);
  if (kind == WindowKind::allocate) {
    void* base = nullptr;
    const int result = MPI_Win_allocate(size, 1, MPI_INFO_NULL, comm, &base, &window_);
    local_ = {base, bytes};
    return result;
  }
  local_ = own_.emplace(bytes, place);
  if (kind == WindowKind::dynamic) return MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window_);
  return MPI_Win_create(local_.data(), size, 1, MPI_INFO_NULL, comm, &window_);
}

Window::~Window() {
  // An exception is this rank's alone, and the job is about to abort: the others would not join in.
  if (std::uncaught_exceptions() > 0) return;
  if (lock_all_) MPI_Win_unlock_all(window_);
  if (!bases_.empty()) MPI_Win_detach(window_, local_.data());
  MPI_Win_free(&window_);
}

}  // namespace overlap::micro
