// The rank's progress thread, from one start to the next: what it calls, where it runs, and what it
// has done. Its methods are for one caller at a time.
#pragma once

#include <memory>

#include "progress/node/cpus.hpp"
#include "progress/quirks/poll.hpp"
#include "progress/report/report.hpp"
#include "progress/thread/progress_thread.hpp"
#include "progress/wrappers/state.hpp"

namespace overlap::progress {

class Worker {
 public:
  // `saw_init` and `saw_loads`: the wrappers, and the hooks, have been there from the beginning.
  Worker(Rank& rank, int thread_level, bool saw_init, bool saw_loads);

  // Replaces any earlier thread; there is none if it must stay off. An observer calls no MPI.
  void start(const Settings& settings, ThreadCpus cpus, bool observes);
  void end();
  RankReport end_for_good();
  [[nodiscard]] bool polls() const { return thread_ && poll_; }

  // It begins stopped.
  void set_running(bool running);
  [[nodiscard]] bool is_running() const { return running_; }
  // The program starts and stops it from now on, and is promised polls in between.
  void give_control();
  void capture_state() { rank_.state.capture(); }

  // While it is stopped. No placement means that of the settings.
  void place(std::optional<Placement> placement);
  void set_hook(void (*hook)(void*), void* argument);

  [[nodiscard]] progress_stats stats() const;

 private:
  ThreadCalls calls_for_thread();
  void note_whether_work_shows();
  void look_around(Wakeup& seen);
  void update_demand();
  [[nodiscard]] std::span<WakeSource* const> sources() const;
  [[nodiscard]] ThreadCounts counts() const;

  Rank& rank_;
  const int thread_level_;
  const bool saw_init_, saw_loads_;
  Settings settings_;
  ThreadCpus cpus_;
  std::optional<placement::Offload> where_;  // Empty until a thread has polled.
  bool running_ = false;                     // While false, we keep one hold on the gate.
  bool program_in_control_ = false;
  // The thread reads these two only while it has the gate; they change only while it is held.
  void (*hook_)(void*) = nullptr;
  void* hook_argument_ = nullptr;
  Waiter lookout_;  // The thread's own.

  std::unique_ptr<quirks::Poll> poll_;
  std::unique_ptr<ProgressThread> thread_;
  ThreadCounts earlier_threads_;
};

}  // namespace overlap::progress
