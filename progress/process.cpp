// The part of the process behind the public calls.
#include "progress/process.hpp"

#include <pthread.h>

#include <utility>

#include "progress/error.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/wrappers/state.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

int public_placement(placement::Sharing sharing) {
  static_assert(PROGRESS_ON_DEDICATED + static_cast<int>(placement::Sharing::contended) ==
                PROGRESS_ON_CONTENDED);
  return PROGRESS_ON_DEDICATED + static_cast<int>(sharing);
}

}  // namespace

Process& Process::instance() {
  static auto* const process = new Process;
  return *process;
}

Process::Process() {
  // The child would inherit any lock that the thread holds inside MPI.
  [[gnu::tls_model("initial-exec")]] static constinit thread_local Tracker* held = nullptr;
  const auto before = [] {
    held = wrappers.tracker.load();
    if (held != nullptr) held->gate.hold(kWaitAtExit);
  };
  const auto in_parent = [] {
    if (held != nullptr) held->sleeper.release();
  };
  pthread_atfork(before, in_parent, [] {
    // A process that forks before MPI_Init may start MPI in the child.
    instance().forked_ = instance().tracker_.load() != nullptr;
    instance().open_wrappers(false);
  });
}

std::unique_lock<std::mutex> Process::lock() {
  if (forked_) throw Error{PROGRESS_ERR_STATE, "libprogress cannot be used in the child of a fork"};
  return std::unique_lock{mutex_};
}

void Process::init(const progress_options* options) {
  const auto locked = lock();
  if (mpi_finalized_) require_mpi();
  if (inits_ == 0) {
    // Setting up calls MPI, which the thread must then leave alone.
    const bool was_running = running_;
    set_running(false);
    try {
      require_mpi();
      const Settings settings = read_settings(options);
      set_up(settings, !settings.local);
    } catch (...) {
      set_running(was_running);
      throw;
    }
    set_running(starts_ > 0);
  }
  if (!std::exchange(program_in_control_, true)) update_demand();
  ++inits_;
}

void Process::finalize() {
  const auto locked = lock();
  if (inits_ == 0) {
    throw Error{PROGRESS_ERR_STATE, "progress_finalize was called without a progress_init"};
  }
  if (--inits_ > 0) return;
  starts_ = 0;
  const Nested nested;
  set_running(false);
  end_thread();
  set_up_ = false;
}

void Process::start() {
  const auto locked = lock();
  if (!(set_up_ || thread_) || observing_ || mpi_finalized_) {
    require_mpi();
    set_up(read_settings(nullptr), false);
  }
  if (!std::exchange(program_in_control_, true)) update_demand();
  ++starts_;
  RankState& state = tracker_.load()->rank_state;
  if (!sees_loads_) {
    std::unique_lock loading{load_mutex_};
    const bool any = look_at_new_objects();
    loading.unlock();
    if (any) state.find_gpus();
  }
  state.capture();
  set_running(true);
}

void Process::stop() {
  const auto locked = lock();
  if (starts_ == 0) {
    throw Error{PROGRESS_ERR_STATE, "progress_stop was called without a progress_start"};
  }
  if (--starts_ == 0) set_running(false);
}

void Process::set_placement(int placement) {
  const auto locked = lock();
  if (placement < PROGRESS_PLACEMENT_DEFAULT || placement > PROGRESS_PLACEMENT_OFFLOAD) {
    const std::string problem = "progress_set_placement was given " + std::to_string(placement) +
                                ", but it accepts a PROGRESS_PLACEMENT_ constant";
    notice(problem);
    throw Error{PROGRESS_ERR_SETTING, problem};
  }
  require_stopped("progress_set_placement");
  if (inits_ == 0 || mpi_finalized_) {
    throw Error{PROGRESS_ERR_STATE, "progress_set_placement needs a progress_init first"};
  }
  if (!thread_) return;
  place(placement == PROGRESS_PLACEMENT_DEFAULT ? settings_.placement
                                                : static_cast<Placement>(placement));
}

void Process::set_hook(void (*hook)(void*), void* argument) {
  const auto locked = lock();
  require_stopped("progress_set_hook");
  const bool was_running = running_;  // It is, under a preload that is still in control.
  set_running(false);
  hook_ = hook;
  hook_argument_ = argument;
  update_demand();
  set_running(was_running);
}

progress_stats Process::stats() {
  const auto locked = lock();
  progress_stats stats = read_stats();
  if (!thread_ || observing_) {
    stats.placement = PROGRESS_ON_NONE;
    stats.cpu = -1;
  }
  return stats;
}

ThreadCounts Process::counts() const {
  return earlier_threads_ + (thread_ && !observing_ ? thread_->counts() : ThreadCounts{});
}

progress_stats Process::read_stats() const {
  const ThreadCounts sums = counts();
  const bool stepped_back = thread_ && thread_->stepped_back();
  return {.size = sizeof(progress_stats),
          .polls = sums.polls,
          .wakeups = sums.wakeups(),
          .cpu_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds{sums.cpu_time}.count()),
          .placement = !where_        ? PROGRESS_ON_NONE
                       : stepped_back ? PROGRESS_ON_CONTENDED
                                      : public_placement(where_->sharing),
          .cpu = where_ ? where_->cpu : -1,
          .spins = thread_ && thread_->spins(),
          .parked = !thread_ || observing_ || thread_->parked()};
}

bool Process::mpi_is_active() {
  int initialized = 0;
  int finalized = 0;
  return loader::mpi_library && PMPI_Initialized(&initialized) == MPI_SUCCESS &&
         PMPI_Finalized(&finalized) == MPI_SUCCESS && initialized != 0 && finalized == 0;
}

void Process::require_mpi() {
  if (const std::lock_guard loading{load_mutex_}; !loader::mpi_library) find_mpi(true);
  if (const std::string mismatch = loader::mpi_mismatch(); !mismatch.empty()) {
    throw Error{PROGRESS_ERR_MPI, mismatch};
  }
  if (mpi_finalized_ || !mpi_is_active()) {
    throw Error{PROGRESS_ERR_MPI, "libprogress works only between MPI_Init and MPI_Finalize"};
  }
  // Then MPI's real level admits our thread, whatever the program is told.
  if (visible_level_ < MPI_THREAD_SERIALIZED && real_level_ >= MPI_THREAD_SERIALIZED) return;
  int level = MPI_THREAD_SINGLE;
  check_mpi(PMPI_Query_thread(&level), "MPI_Query_thread");
  if (level < MPI_THREAD_SERIALIZED) {
    throw Error{PROGRESS_ERR_THREAD_LEVEL,
                std::string{"MPI's thread level is "} +
                    (level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED") +
                    ", but libprogress needs MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE: ask "
                    "MPI_Init_thread for one" +
                    quirks::advice_on_threads()};
  }
}

void Process::require_stopped(const char* call) const {
  if (starts_ == 0) return;
  throw Error{PROGRESS_ERR_STATE, std::string{call} + " was called while progress is started"};
}

void Process::set_up(const Settings& settings, bool together) {
  const Nested nested;
  ThreadCpus cpus = together ? choose_cpus_together(settings) : choose_cpus_alone(settings);
  end_thread();
  cpus_ = std::move(cpus);
  settings_ = settings;
  if (tracker_.load() == nullptr) track_from_now_on();
  start_thread(false);
  set_up_ = true;
}

// For a library that was loaded after MPI_Init, or that was told to stay out of it.
void Process::track_from_now_on() {
  saw_mpi_init_ = false;
  auto& registry = *new NodeRegistry{""};
  registry.exchange({.rank = support::world_rank()});
  PMPI_Query_thread(&real_level_);
  make_tracker(registry);
  if (!settings_.report.empty() && settings_.mode != Mode::off) {
    delivery_.emplace(report_destination(settings_), settings_.local);
  }
}

}  // namespace overlap::progress
