// All that the wrappers know about this rank's communication. Made at MPI_Init and never destroyed.
#pragma once

#include <array>
#include <mutex>

#include "progress/preload/tracking/destructors.hpp"
#include "progress/preload/tracking/requests.hpp"
#include "progress/preload/tracking/windows.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/report/waits.hpp"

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
  Traffic(progress::Gate::Entry entry, const progress::Roll& roll, bool rings);

  Dependence message(Direction direction, MPI_Count bytes, int rank, MPI_Comm comm);
  Dependence anyone() { return {nullptr, &anyone_predictor_, Cause::anyone}; }
  void ask(const Dependence& on, Waiter& waiter);
  [[nodiscard]] bool is_predefined(MPI_Op op) const;

  [[gnu::always_inline]] void leave_with_baton(std::uint64_t call) {
    if (gate.leave_with_baton(call)) [[unlikely]] {
      serve_newcomers();
    }
  }
  // After an MPI call: a rank that saw this one inside MPI did not ring.
  void serve_newcomers();
  // For the program's threads that do not have the baton.
  void enter_shared(std::uint64_t call);
  void leave_shared(std::uint64_t call);

  // For the thread, before it polls; and for a program that polls in its stead.
  void ring_targets();
  void ring_targets_now_and_then() {
    if (++failed_tests_ % kTestsPerRing == 0) requests.ring_targets();
  }
  // Before MPI_Finalize, with the thread gone.
  void close();

  Neighbours neighbours;
  progress::Gate gate;
  Guard guard;  // For the members below, and for what `neighbours` learns.
  Workload workload{gate};
  FileRequests files{gate};
  Requests requests{workload, files};
  Windows windows{workload};
  Destructors destructors{gate};
  progress::Waits waits;
  std::atomic<bool> lingers{true};  // Whether serve_newcomers() may poll.

 private:
  // About 10 us of a loop that only tests, and so about one wake-up.
  static constexpr unsigned kTestsPerRing = 128;

  Bell& bell_;
  std::mutex lingering_;
  std::unique_ptr<quirks::Poll> poll_;
  unsigned failed_tests_ = 0;
  std::array<std::array<Predictor, 64>, 3>
      message_predictors_;  // By direction and bits in the size.
  Predictor anyone_predictor_;
};

}  // namespace overlap::preload
