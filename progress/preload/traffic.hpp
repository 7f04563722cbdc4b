// All that the wrappers know about this rank's communication. Made at MPI_Init and never destroyed.
#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "progress/mpi_poll.hpp"
#include "progress/preload/requests.hpp"
#include "progress/preload/shortcut.hpp"
#include "progress/waits.hpp"

namespace overlap::preload {

// Locks only under MPI_THREAD_MULTIPLE. Otherwise the baton already keeps the threads apart.
class Guard {
 public:
  explicit Guard(bool needed) : needed_{needed} {}
  [[nodiscard]] bool needed() const { return needed_; }
  void lock() {
    if (needed_) mutex_.lock();
  }
  void unlock() {
    if (needed_) mutex_.unlock();
  }

 private:
  const bool needed_;
  std::mutex mutex_;
};

enum class Direction { send, synchronous, receive };

// From here up, Open MPI's shared memory, the first to do so, waits for the receiver.
inline constexpr MPI_Count kLargeBytes = 4096;

class Traffic {
 public:
  // Collective over MPI_COMM_WORLD, unless `alone`.
  Traffic(progress::Gate::Entry entry, bool alone);

  Dependence message(Direction direction, MPI_Count bytes, int rank, MPI_Comm comm);
  [[nodiscard]] bool is_predefined(MPI_Op op) const;

  // After every MPI call: a rank that saw this one inside MPI did not ring.
  [[gnu::always_inline]] void serve_newcomers() {
    if (bell_.arrivals.load(std::memory_order_relaxed) !=
        seen_arrivals_.load(std::memory_order_relaxed)) [[unlikely]] {
      linger();
    }
  }
  // For the program's threads that do not have the baton.
  void enter_shared(std::uint64_t call);
  void leave_shared(std::uint64_t call);

  // For the thread, before it polls; and for a program that polls in its stead.
  void nudge_targets();
  void nudge_targets_now_and_then() {
    if (++failed_tests_ % kTestsPerNudge == 0) requests.nudge_targets();
  }
  // Before MPI_Finalize, with the thread gone.
  void close();

  Neighbours neighbours;
  progress::Gate gate;
  Guard guard;  // For the members below, and for what `neighbours` learns.
  Workload workload{gate};
  Requests requests{workload};
  Windows windows{workload};
  Shortcut shortcut;  // Stays closed if `guard` is needed.
  progress::Waits waits;

 private:
  // About 10 us of a loop that only tests, and so about one wake-up.
  static constexpr unsigned kTestsPerNudge = 128;

  void linger();

  Bell& bell_;
  std::atomic<std::uint32_t> seen_arrivals_{0};  // A hint among the program's threads.
  std::mutex lingering_;
  std::optional<progress::MpiPoll> poll_;
  unsigned failed_tests_ = 0;
  std::array<std::array<Need, 64>, 3> message_needs_;  // By direction and bits in the size.
};

}  // namespace overlap::preload
