#include "progress/process/session.hpp"

#include "progress/base/error.hpp"
#include "progress/quirks/quirks.hpp"

namespace overlap::progress {

void Session::init(const progress_options* options) {
  const auto locked = lifetime_.lock();
  if (lifetime_.is_finalized()) require_mpi();
  if (inits_ == 0) {
    // Setting up calls MPI, which the thread must then leave alone.
    Worker* const earlier = lifetime_.worker();
    const bool was_running = earlier != nullptr && earlier->is_running();
    if (was_running) earlier->set_running(false);
    try {
      set_up(options, true).set_running(starts_ > 0);
    } catch (...) {
      if (was_running) earlier->set_running(true);
      throw;
    }
  }
  lifetime_.worker()->give_control();
  ++inits_;
}

void Session::finalize() {
  const auto locked = lifetime_.lock();
  if (inits_ == 0) {
    throw Error{PROGRESS_ERR_STATE, "progress_finalize was called without a progress_init"};
  }
  if (--inits_ > 0) return;
  starts_ = 0;
  const Nested nested;
  lifetime_.worker()->set_running(false);
  lifetime_.worker()->end();
  is_set_up_ = false;
}

void Session::start() {
  const auto locked = lifetime_.lock();
  Worker* worker = lifetime_.worker();
  if (lifetime_.is_finalized() || !(is_set_up_ || (worker != nullptr && worker->polls()))) {
    worker = &set_up(nullptr, false);
  }
  worker->give_control();
  ++starts_;
  lifetime_.loads.look_for_new_objects();
  worker->capture_state();
  worker->set_running(true);
}

void Session::stop() {
  const auto locked = lifetime_.lock();
  if (starts_ == 0) {
    throw Error{PROGRESS_ERR_STATE, "progress_stop was called without a progress_start"};
  }
  if (--starts_ == 0) lifetime_.worker()->set_running(false);
}

void Session::set_placement(int placement) {
  const auto locked = lifetime_.lock();
  if (placement < PROGRESS_PLACEMENT_DEFAULT || placement > PROGRESS_PLACEMENT_OFFLOAD) {
    const std::string problem = "progress_set_placement was given " + std::to_string(placement) +
                                ", but it accepts a PROGRESS_PLACEMENT_ constant";
    notice(problem);
    throw Error{PROGRESS_ERR_SETTING, problem};
  }
  require_stopped("progress_set_placement");
  if (inits_ == 0 || lifetime_.is_finalized()) {
    throw Error{PROGRESS_ERR_STATE, "progress_set_placement needs a progress_init first"};
  }
  const bool is_default = placement == PROGRESS_PLACEMENT_DEFAULT;
  lifetime_.worker()->place(is_default ? std::optional<Placement>{}
                                       : static_cast<Placement>(placement));
}

void Session::set_hook(void (*hook)(void*), void* argument) {
  const auto locked = lifetime_.lock();
  require_stopped("progress_set_hook");
  hook_ = {hook, argument};
  if (Worker* const worker = lifetime_.worker()) worker->set_hook(hook, argument);
}

progress_stats Session::stats() {
  const auto locked = lifetime_.lock();
  const Worker* const worker = lifetime_.worker();
  progress_stats stats = worker != nullptr ? worker->stats() : progress_stats PROGRESS_STATS_INIT;
  if (worker == nullptr || !worker->polls()) {
    stats.placement = PROGRESS_ON_NONE;
    stats.cpu = -1;
    stats.parked = 1;
  }
  return stats;
}

void Session::require_mpi() {
  lifetime_.loads.require_mpi();
  if (const std::string mismatch = loader::mpi_mismatch(); !mismatch.empty()) {
    throw Error{PROGRESS_ERR_MPI, mismatch};
  }
  if (!lifetime_.mpi_is_active()) {
    throw Error{PROGRESS_ERR_MPI, "libprogress works only between MPI_Init and MPI_Finalize"};
  }
  // Under the preload it admits our thread, whatever the program is told.
  if (const int level = lifetime_.real_level(); level < MPI_THREAD_SERIALIZED) {
    throw Error{PROGRESS_ERR_THREAD_LEVEL,
                std::string{"MPI's thread level is "} +
                    (level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED") +
                    ", but libprogress needs MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE: ask "
                    "MPI_Init_thread for one" +
                    quirks::advice_on_threads()};
  }
}

void Session::require_stopped(const char* call) const {
  if (starts_ == 0) return;
  throw Error{PROGRESS_ERR_STATE, std::string{call} + " was called while progress is started"};
}

Worker& Session::set_up(const progress_options* options, bool together) {
  const Nested nested;
  require_mpi();
  const Settings settings = read_settings(options);
  ThreadCpus cpus =
      together && !settings.local ? choose_cpus_together(settings) : choose_cpus_alone(settings);
  Worker& worker = lifetime_.require_worker(settings);
  worker.start(settings, std::move(cpus), false);
  worker.set_hook(hook_.first, hook_.second);
  is_set_up_ = true;
  return worker;
}

}  // namespace overlap::progress
