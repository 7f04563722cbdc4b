// The process's one state behind the C calls: the counts, the thread and its placement.
#pragma once

#include <memory>
#include <mutex>

#include "progress/job/notices.hpp"
#include "progress/job/survey.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/report/delivery.hpp"
#include "progress/thread/engine.hpp"
#include "progress/thread/rank_state.hpp"

namespace overlap::progress {

// What the wrappers add, from MPI_Init on. What the pointers name lives as long as the process.
struct Attachment {
  Gate* gate = nullptr;          // Held once, for the runtime to release.
  bool threads_granted = false;  // MPI's real level admits a second thread.
  std::function<void()> on_thread_start;
  std::function<void()> before_burst;
  std::function<void()> with_each_poll;
  const Waits* waits = nullptr;  // Null if they are not timed. Read in before_mpi_finalize.
  bool all_can_ring = false;     // Every other rank of the job is behind the doorbell.
};

// The methods behind the C calls throw Error.
class Runtime {
 public:
  // Never destroyed: the thread may still be there at exit.
  static Runtime& instance();

  void init(const progress_options* options);
  void finalize();
  void start();
  void stop();
  void set_placement(int placement);
  void set_hook(void (*hook)(void*), void* argument);
  progress_stats stats();

  // For the wrappers. None of these communicates.

  // `destination` is the report's, if there is one.
  void attach(Attachment attachment, const Settings& settings, const std::string& destination);
  // Starts the thread, which runs until the program calls the API.
  void run_unasked(const Site& site);
  // Keeps the thread out of MPI for good, and says why. Any thread may call it, at any time.
  void retire(Cause cause, const std::string& reason);
  // Around MPI's own: the first joins the thread, and the second delivers the report.
  void before_mpi_finalize();
  void after_mpi_finalize();

  RankState rank_state;
  Descriptors descriptors;
  Unserved unserved;

 private:
  // MPI_Abort calls exit with MPI's lock held, so the thread may never come out.
  static constexpr Duration kWaitAtExit = 100ms;

  Runtime();

  static bool mpi_is_active();
  std::unique_lock<std::mutex> lock();
  void require_mpi() const;
  void require_stopped(const char* call) const;
  void set_up(const Settings& settings, bool together);
  void start_thread(bool observe);
  Duties duties();
  void tear_down();
  void place(Placement placement);
  void set_running(bool running);
  void take_control();
  void update_demand();
  [[nodiscard]] EngineCounts counts() const;
  progress_stats read_stats();
  void contribute_to_report();
  Gate& gate() { return attachment_.gate != nullptr ? *attachment_.gate : own_gate_; }

  // Guards all below. The thread never takes it, so its owner may wait for the thread.
  std::mutex mutex_;
  bool forked_ = false;  // Set in the child of a fork, while that has one thread.
  bool mpi_finalized_ = false;
  bool program_in_control_ = false;
  bool observing_ = false;  // The thread calls no MPI, and counts as none.
  long inits_ = 0;
  long starts_ = 0;
  bool running_ = false;  // While false, the runtime keeps one hold on the gate.

  Bell own_bell_{};
  Gate own_gate_{own_bell_, Gate::Entry::counted};
  Attachment attachment_;
  Clock::time_point attached_at_;
  std::optional<Delivery> delivery_;
  // For those that must not lock: the gate of the running thread, if any, and retire().
  std::atomic<Gate*> gate_at_exit_{nullptr};
  std::atomic<bool> retired_{false};

  Settings settings_;
  Site site_;
  placement::Offload where_;
  bool placed_ = false;  // Whether `where_` has described a thread.
  // The thread reads these two only while it has the gate; they change only while it is held.
  void (*hook_)(void*) = nullptr;
  void* hook_argument_ = nullptr;

  std::unique_ptr<quirks::Poll> poll_;
  std::unique_ptr<Engine> engine_;
  EngineCounts earlier_threads_;
};

}  // namespace overlap::progress
