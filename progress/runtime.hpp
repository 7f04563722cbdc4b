// The process's one state behind the C calls: the counts, the thread and its placement.
#pragma once

#include <memory>
#include <mutex>

#include "progress/engine.hpp"
#include "progress/mpi_poll.hpp"
#include "progress/preload_port.hpp"
#include "progress/survey.hpp"

namespace overlap::progress {

// The methods behind the C calls throw Error.
class Runtime final : public PreloadPort {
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

  int attach(const Attachment& attachment) override;
  void before_mpi_finalize() override;

 private:
  Runtime();

  std::unique_lock<std::mutex> lock();
  void require_mpi() const;
  void require_stopped(const char* call) const;
  Site survey(const Settings& settings, bool together);
  void set_up(const Settings& settings, bool together);
  void tear_down();
  void place(Placement placement);
  void set_running(bool running);
  void take_control();
  void update_demand();
  progress_stats read_stats();
  void defer_farewell();
  void farewell();
  void report(const Settings& settings);
  Gate& gate() { return attachment_.gate != nullptr ? *attachment_.gate : own_gate_; }

  // Guards all below. The thread never takes it, so its owner may wait for the thread.
  std::mutex mutex_;
  bool forked_ = false;  // Set in the child of a fork, while that has one thread.
  bool mpi_finalized_ = false;
  bool all_have_library_ = false;  // Known from a collective set-up.
  bool farewell_is_deferred_ = false;
  bool program_in_control_ = false;
  long inits_ = 0;
  long starts_ = 0;
  bool running_ = false;  // While false, the runtime keeps one hold on the gate.

  Bell own_bell_{};
  Gate own_gate_{own_bell_, Gate::Entry::counted};
  Attachment attachment_{};
  Clock::time_point attached_at_;
  // The gate of the running thread, if any, for the exit handler, which must not lock.
  std::atomic<Gate*> gate_at_exit_{nullptr};

  Settings settings_;
  Site site_;
  placement::Offload where_;
  bool placed_ = false;  // Whether `where_` has described a thread.
  // The thread reads these two only while it has the gate; they change only while it is held.
  void (*hook_)(void*) = nullptr;
  void* hook_argument_ = nullptr;

  std::unique_ptr<MpiPoll> poll_;
  std::unique_ptr<Engine> engine_;
  EngineCounts earlier_threads_;
};

}  // namespace overlap::progress
