// The part of the process that opens the wrappers, and starts, places and ends the thread.
#include <dlfcn.h>

#include "progress/process.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/wake/descriptors.hpp"
#include "progress/wake/ucx.hpp"
#include "progress/wrappers/state.hpp"

namespace overlap::progress {
namespace {

// The caller may hold a lock of the dynamic linker that the thread is waiting for.
constexpr Duration kWaitForThread = 1s;

// Whether a wake source's hook, or the MPI's own callback, runs in each poll.
bool engine_shows_turns() {
  const unsigned before = this_thread.turns;
  const auto poll = quirks::make_poll();
  for (int i = 0; i < BurstPolicy::kQuietPolls; ++i) (*poll)();
  return this_thread.turns - before >= BurstPolicy::kQuietPolls / 2;
}

// Between the program's calls, so a worker that the MPI has tried and destroyed does not count.
void check_ucx_workers() {
  if (!Ucx::instance().has_single_threaded_worker()) return;
  keep_thread_off("this UCX has made a worker that only one thread may use");
}

}  // namespace

void keep_thread_off(const std::string& reason) {
  Process::instance().keep_off(HoldsFor::program, reason);
}

void Process::make_tracker(const NodeRegistry& registry) {
  mpi_handle_ = dlopen(loader::mpi_library->path(), RTLD_LAZY | RTLD_NOLOAD);
  // Plain stores are safe only where MPI lets in one thread at a time, whatever was asked for.
  const Gate::Entry entry =
      real_level_ == MPI_THREAD_MULTIPLE ? Gate::Entry::counted : Gate::for_one_thread();
  auto* const tracker = new Tracker{entry, registry, settings_.wake != Wake::timer};
  tracker->gate.hold();  // Until set_running().
  tracker->rank_state.find_gpus();
  for (WakeSource* source : wake_sources()) source->after_mpi_init();
  quirks::watch_engine();
  // These polls also bind what the thread will call, which needs the dynamic linker's lock.
  wrappers.sees_turns = engine_shows_turns();
  wrappers.handlers_run_locked =
      real_level_ == MPI_THREAD_MULTIPLE && std::string_view{OVERLAP_ABI} != "openmpi";
  tracker->turns_are_hidden = !wrappers.sees_turns;

  const std::lock_guard locked{load_mutex_};
  look_at_new_objects();
  for (const auto kind : {Destructors::Kind::comm, Destructors::Kind::type}) {
    if (fortran_attributes_[static_cast<int>(kind)]) tracker->destructors.mark_all(kind);
  }
  tracker_ = tracker;
  if (!off_because_.empty()) keep_off(HoldsFor::program, std::exchange(off_because_, {}));
  open_wrappers(true);
  // Registered after MPI_Init, so it runs before MPI's own handlers and destructors.
  std::atexit([] { instance().before_exit(); });
}

void Process::open_wrappers(bool open) {
  Tracker* const tracker = open ? tracker_.load() : nullptr;
  Tracker* const in_use = bypassed_ && !wrappers.timed ? nullptr : tracker;
  const bool fast = in_use != nullptr && in_use->gate.entry() == Gate::Entry::plain &&
                    !wrappers.timed && wrappers.sees_turns && !wrappers.has_deferred.load();
  wrappers.fast = fast ? in_use : nullptr;
  wrappers.in_use = in_use;
  wrappers.tracker = tracker;
}

void Process::use_wrappers(bool wrapped) {
  const auto locked = lock();
  on_request_ |= !saw_mpi_init_ && read_settings(nullptr).mode != Mode::observe;
  bypassed_ = !wrapped;
  Tracker* const tracker = wrappers.tracker.load();
  if (tracker == nullptr) return;
  open_wrappers(true);
  if (!wrapped && thread_ && !thread_->parked()) tracker->sleeper.park();
}

std::span<WakeSource* const> Process::sources_in_use() const {
  return wake_sources().first(settings_.wake == Wake::timer ? 0 : wake_sources().size());
}

void Process::start_thread(bool observe) {
  Tracker& tracker = *tracker_.load();
  if (!observe) {
    check_ucx_workers();
    const std::string hazard = quirks::second_thread_hazard(sees_loads_ && saw_mpi_init_);
    if (!hazard.empty()) keep_thread_off(hazard);
  }
  if (const std::lock_guard locked{load_mutex_}; !off_because_.empty()) return;
  tracker.rank_state.capture();
  if (!observe) poll_ = quirks::make_poll();
  thread_ = std::make_unique<ProgressThread>(
      tracker.gate, tracker.sleeper, tracker.wakeup_cost, sources_in_use(),
      observe ? ThreadCalls{} : calls_for_thread(), settings_.interval);
  observing_ = observe;
  if (!observe) place(settings_.placement);
}

ThreadCalls Process::calls_for_thread() {
  Tracker& tracker = *tracker_.load();
  return {.on_start =
              [] {
                this_thread.on_full_path = this_thread.beside_gate = true;
                this_thread.is_progress_thread = Descriptors::noting = true;
              },
          .before_burst =
              [&tracker] {
                check_ucx_workers();
                tracker.rank_state.adopt();
              },
          .poll =
              [this] {
                if (hook_ != nullptr) hook_(hook_argument_);
                const bool found_work = (*poll_)();
                return std::exchange(this_thread.found_work, false) || found_work;
              },
          .beside_program =
              [this] {
                if (hook_ != nullptr) hook_(hook_argument_);
              },
          .after_empty_burst =
              [&tracker] {
                this_thread.ignores_errors = true;
                tracker.drop_complete_requests(wrappers.self_has_handler);
                this_thread.ignores_errors = false;
              },
          .on_failure = [this](const char* reason) { keep_off(HoldsFor::rank, reason); }};
}

void Process::end_thread() {
  if (!thread_) return;
  set_running(false);
  earlier_threads_ = counts();
  thread_.reset();
  // Its destructor calls MPI, which may be gone if MPI_Finalize went past this library.
  if (!mpi_is_active()) std::ignore = poll_.release();
  poll_.reset();
}

void Process::place(Placement placement) {
  const placement::Offload& offload = cpus_.offload;
  const bool leave = offload.cpu >= 0 &&
                     (placement == Placement::offload ||
                      (placement == Placement::automatic && placement::is_spare(offload.sharing)));
  // Only the mask that is read back shows that the move was allowed.
  const placement::CpuSet target{offload.cpu};
  const bool moved = leave && placement::bind_thread(target, thread_->id()) == target;
  if (!moved) placement::bind_thread(cpus_.own, thread_->id());
  where_ = moved ? offload : placement::Offload{};
  const bool may_spin = settings_.wait == Wait::automatic && placement::is_spare(where_->sharing);
  thread_->set_spin(settings_.wait == Wait::spin ? Spin::always
                    : may_spin                   ? Spin::while_cpu_is_free
                                                 : Spin::never);
  update_demand();
}

// The wrappers know when there is work, except a hook's, and what began before they were there. A
// program that starts the thread itself is promised polls, and from a spinning one all the time.
void Process::update_demand() {
  Tracker* const tracker = tracker_.load();
  if (tracker == nullptr) return;
  const bool unknown =
      hook_ != nullptr || !saw_mpi_init_ || (program_in_control_ && thread_ && thread_->spins());
  // A hook may serve the very rank that the program is blocked for.
  if (thread_) thread_->set_runs_beside(hook_ != nullptr && real_level_ == MPI_THREAD_MULTIPLE);
  tracker->gate.hold();
  {
    const std::lock_guard locked{tracker->mutex};
    tracker->assume_work((unknown ? Demand::kRemote : 0) |
                         (unknown || program_in_control_ ? Demand::kRequests : 0));
  }
  tracker->sleeper.release();
}

void Process::set_running(bool running) {
  Tracker* const tracker = tracker_.load();
  if (tracker == nullptr || std::exchange(running_, running) == running) return;
  running ? tracker->sleeper.start() : tracker->gate.hold();
}

void Process::before_exit() {
  Tracker* const tracker = wrappers.tracker.load();
  if (tracker != nullptr && !this_thread.is_progress_thread) tracker->gate.hold(kWaitAtExit);
}

void Process::keep_off(HoldsFor scope, const std::string& reason) {
  std::unique_lock locked{load_mutex_};
  if (!off_because_.empty()) return;
  off_because_ = reason;
  // Before MPI_Init, a program may yet turn out not to use MPI.
  Tracker* const tracker = tracker_.load();
  if (tracker == nullptr && !saw_mpi_init_) return;
  locked.unlock();
  if (tracker != nullptr) tracker->gate.hold(this_thread.is_progress_thread ? 0s : kWaitForThread);
  if (tracker != nullptr || mpi_is_active()) notice_once(scope, "the thread stays off: " + reason);
}

}  // namespace overlap::progress
