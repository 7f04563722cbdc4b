// The one owner of the process's state: the settings, the node's registry, the tracker, the thread
// and the report. Its methods are in a file for each way in which the process gets here:
// process_load.cpp (the dynamic linker), process_mpi.cpp (MPI_Init and MPI_Finalize) and
// process.cpp (the public calls). All three use process_thread.cpp.
#pragma once

#include <memory>
#include <mutex>

#include "progress/node/cpus.hpp"
#include "progress/node/notices.hpp"
#include "progress/report/delivery.hpp"
#include "progress/thread/progress_thread.hpp"
#include "progress/tracking/tracker.hpp"

namespace overlap::quirks {
class Poll;
}

namespace overlap::progress {

class Process {
 public:
  // Never destroyed: the thread may still be there at exit.
  static Process& instance();

  // The public calls. They throw Error.

  void init(const progress_options* options);
  void finalize();
  void start();
  void stop();
  void set_placement(int placement);
  void set_hook(void (*hook)(void*), void* argument);
  progress_stats stats();

  // See loader::Port.

  void before_constructors(const void* address);
  void explain(const char* reason);
  void use_wrappers(bool wrapped);

  // For the wrappers. None of these communicates through MPI, so any subset of a job's ranks may
  // have the library, and any step may fail on any rank.

  // `asked` is empty for a plain MPI_Init, and `as_asked` makes the program's own call.
  int initialize_mpi(int* argc, char*** argv, std::optional<int> asked, int* provided,
                     const std::function<int()>& as_asked);
  [[nodiscard]] int visible_level() const { return visible_level_; }
  void admit_threaded_session();
  void before_mpi_finalize();
  void after_mpi_finalize();
  // At MPI_Abort or exit.
  void before_exit();
  // Keeps the thread out of MPI for good, and says why. Any thread may call it, at any time.
  void keep_off(HoldsFor scope, const std::string& reason);

 private:
  // MPI_Abort calls exit with MPI's lock held, so the thread may never come out.
  static constexpr Duration kWaitAtExit = 100ms;

  Process();

  void find_mpi(bool even_if_off);
  // Returns whether there were any.
  bool look_at_new_objects();
  void look_at(const loader::Object& object);

  [[nodiscard]] int level_to_request(int asked) const;
  void join_node(NodeRegistry& registry, bool with_thread, int asked);
  void warn(int asked) const;

  void contribute_to_report(const std::string& late_because);

  static bool mpi_is_active();
  std::unique_lock<std::mutex> lock();
  void require_mpi();
  void require_stopped(const char* call) const;
  void set_up(const Settings& settings, bool together);
  void track_from_now_on();

  void make_tracker(const NodeRegistry& registry);
  void start_thread(bool observe);
  ThreadCalls calls_for_thread();
  [[nodiscard]] std::span<WakeSource* const> sources_in_use() const;
  void end_thread();
  void place(Placement placement);
  void set_running(bool running);
  void update_demand();
  void open_wrappers(bool open);
  [[nodiscard]] ThreadCounts counts() const;
  [[nodiscard]] progress_stats read_stats() const;

  // For what loading changes, and the reason for staying off. Never held across a call into MPI.
  std::recursive_mutex load_mutex_;
  unsigned long long objects_seen_ = 0;
  bool sees_loads_ = false;                   // The dynamic linker tells us of each.
  std::array<bool, 2> fortran_attributes_{};  // By Destructors::Kind.
  std::string off_because_;
  std::atomic<Tracker*> tracker_{nullptr};  // Set once.

  // Written only by calls that begin or end MPI or a session.
  bool preloaded_ = false;  // The thread runs unasked, until the program calls us.
  bool on_request_ = false;
  bool saw_mpi_init_ = false, explained_ = false, threaded_session_ = false;
  int real_level_ = MPI_THREAD_SINGLE, visible_level_ = MPI_THREAD_MULTIPLE;
  void* mpi_handle_ = nullptr;  // Keeps the MPI loaded while the thread may call it.
  Clock::time_point began_ = Clock::now();
  std::optional<Delivery> delivery_;

  // Guards all below. The thread never takes it, so its owner may wait for the thread.
  std::mutex mutex_;
  bool forked_ = false;  // Set in the child of a fork, while that has one thread.
  bool mpi_finalized_ = false;
  bool program_in_control_ = false;
  bool observing_ = false;  // The thread calls no MPI, and counts as none.
  bool set_up_ = false;     // By the program, even if the thread has to stay off.
  bool bypassed_ = false;
  long inits_ = 0, starts_ = 0;
  bool running_ = false;  // While false, we keep one hold on the gate.

  Settings settings_;
  ThreadCpus cpus_;
  std::optional<placement::Offload> where_;  // Empty until there has been a thread.
  // The thread reads these two only while it has the gate; they change only while it is held.
  void (*hook_)(void*) = nullptr;
  void* hook_argument_ = nullptr;

  std::unique_ptr<quirks::Poll> poll_;
  std::unique_ptr<ProgressThread> thread_;
  ThreadCounts earlier_threads_;
};

}  // namespace overlap::progress
