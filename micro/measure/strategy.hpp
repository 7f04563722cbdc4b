// A user's progress strategy, and the watch on its threads while other modes are measured.
#pragma once

#include "micro/job/library.hpp"
#include "micro/job/threads.hpp"
#include "progress/loader/port.hpp"

namespace overlap::micro {

class Strategy {
 public:
  // Local, and before MPI_Init. Throws UsageError.
  explicit Strategy(const Mode& mode);

  [[nodiscard]] const Mode& mode() const { return mode_; }
  [[nodiscard]] const Library& library() const { return library_; }

  // Its four calls. The first and the last may be collective.
  // Returns why it cannot work, if it is a libprogress and so can say.
  [[nodiscard]] std::string init();
  void start() const { start_(); }
  void stop() const { stop_(); }
  void finalize() const { finalize_(); }

  // Its threads are those that appear as it is loaded, in init(), and between these two. The second
  // waits, for a short time, until they rest.
  void enter();
  void leave();

  // After leave(): sleeps for a while, and returns the share of a CPU that its threads took.
  [[nodiscard]] double watch() const;
  // Whether they have taken enough CPU time from other modes to change their figures.
  [[nodiscard]] bool disturbs();
  // Forgets the time so far, so that a long quiet past does not hide a change.
  void begin_case();

  // As the verdict's least difference between two modes.
  static constexpr double kMostIdleShare = 0.03;

 private:
  using Call = int();  // Older strategies return nothing, so no result is trusted.

  [[nodiscard]] double cpu_us() const;
  void adopt_new_threads();
  void tally();

  Mode mode_;
  Threads known_ = all_threads();  // As of its last entry.
  Library library_;
  Call *init_, *start_, *stop_, *finalize_;
  Threads threads_;
  bool entered_ = false;
  // The CPU time of its threads and of the rank: at the last tally, and summed while it was out.
  double last_us_ = 0, rank_last_us_ = 0, idle_us_ = 0, rank_idle_us_ = 0;
};

// Those of the modes that are strategies. Throws UsageError.
std::vector<Strategy> load_strategies(const std::vector<Mode>& modes);

}  // namespace overlap::micro
