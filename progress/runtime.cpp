#include "progress/runtime.hpp"

#include <pthread.h>

#include <utility>

#include "progress/error.hpp"
#include "progress/loader/abi.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

const Clock::time_point kLoadedAt = Clock::now();

int public_placement(placement::Sharing sharing) {
  static_assert(PROGRESS_ON_DEDICATED + static_cast<int>(placement::Sharing::contended) ==
                PROGRESS_ON_CONTENDED);
  return PROGRESS_ON_DEDICATED + static_cast<int>(sharing);
}

}  // namespace

Runtime& Runtime::instance() {
  static auto* const runtime = new Runtime;
  return *runtime;
}

Runtime::Runtime() {
  own_gate_.hold();
  // The child would inherit any lock that the thread holds inside MPI.
  static thread_local Gate* held = nullptr;
  const auto before = [] {
    held = instance().gate_at_exit_.load();
    if (held != nullptr) held->hold(kWaitAtExit);
  };
  const auto in_parent = [] {
    if (held != nullptr) held->release();
  };
  pthread_atfork(before, in_parent, [] {
    instance().forked_ = true;
    instance().gate_at_exit_.store(nullptr);
  });
}

std::unique_lock<std::mutex> Runtime::lock() {
  if (forked_) throw Error{PROGRESS_ERR_STATE, "libprogress cannot be used in the child of a fork"};
  return std::unique_lock{mutex_};
}

void Runtime::init(const progress_options* options) {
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
  take_control();
  ++inits_;
}

void Runtime::finalize() {
  const auto locked = lock();
  if (inits_ == 0) {
    throw Error{PROGRESS_ERR_STATE, "progress_finalize was called without a progress_init"};
  }
  if (--inits_ > 0) return;
  starts_ = 0;
  tear_down();
}

void Runtime::start() {
  const auto locked = lock();
  if (!engine_ || observing_) {
    require_mpi();
    set_up(read_settings(nullptr), false);
  }
  take_control();
  ++starts_;
  rank_state.find_gpus();
  rank_state.capture();
  if (!running_ && gate().bell().has(Demand::kInFlight)) gate().bell().raise(Demand::kPosted);
  set_running(true);
}

void Runtime::stop() {
  const auto locked = lock();
  if (starts_ == 0) {
    throw Error{PROGRESS_ERR_STATE, "progress_stop was called without a progress_start"};
  }
  if (--starts_ == 0) set_running(false);
}

void Runtime::set_placement(int placement) {
  const auto locked = lock();
  if (placement < PROGRESS_PLACEMENT_DEFAULT || placement > PROGRESS_PLACEMENT_OFFLOAD) {
    const std::string problem = "progress_set_placement was given " + std::to_string(placement) +
                                ", but it accepts a PROGRESS_PLACEMENT_ constant";
    notice(problem);
    throw Error{PROGRESS_ERR_SETTING, problem};
  }
  require_stopped("progress_set_placement");
  if (inits_ == 0 || !engine_) {
    throw Error{PROGRESS_ERR_STATE, "progress_set_placement needs a progress_init first"};
  }
  place(placement == PROGRESS_PLACEMENT_DEFAULT ? settings_.placement
                                                : static_cast<Placement>(placement));
}

void Runtime::set_hook(void (*hook)(void*), void* argument) {
  const auto locked = lock();
  require_stopped("progress_set_hook");
  const bool was_running = running_;  // It is, under a preload that is still in control.
  set_running(false);
  hook_ = hook;
  hook_argument_ = argument;
  update_demand();
  set_running(was_running);
}

progress_stats Runtime::stats() {
  const auto locked = lock();
  progress_stats stats = read_stats();
  if (!engine_ || observing_) {
    stats.placement = PROGRESS_ON_NONE;
    stats.cpu = -1;
  }
  return stats;
}

EngineCounts Runtime::counts() const {
  return earlier_threads_ + (engine_ && !observing_ ? engine_->counts() : EngineCounts{});
}

progress_stats Runtime::read_stats() {
  const EngineCounts sums = counts();
  return {.size = sizeof(progress_stats),
          .polls = sums.polls,
          .wakeups = sums.wakeups(),
          .cpu_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds{sums.cpu_time}.count()),
          .placement = placed_ ? public_placement(where_.sharing) : PROGRESS_ON_NONE,
          .cpu = where_.cpu,
          .spins = engine_ && engine_->spins(),
          .parked = !engine_ || observing_ || engine_->parked()};
}

void Runtime::attach(Attachment attachment, const Settings& settings,
                     const std::string& destination) {
  const auto locked = lock();
  attachment_ = std::move(attachment);
  settings_ = settings;
  attached_at_ = Clock::now();
  if (!destination.empty()) delivery_.emplace(destination, settings.local);
}

void Runtime::run_unasked(const Site& site) {
  const auto locked = lock();
  site_ = site;
  start_thread(settings_.mode == Mode::observe);
  set_running(true);
}

void Runtime::before_mpi_finalize() {
  if (forked_) return;
  const auto locked = lock();
  if (!mpi_is_active() || std::exchange(mpi_finalized_, true)) return;
  if (!loader::mpi_mismatch().empty()) return;
  try {
    tear_down();
    const Settings settings = read_settings(nullptr);
    if (settings.mode == Mode::off) return;
    quirks::prepare_finalize();
    if (loader::front.load() == nullptr && !settings.report.empty()) {
      delivery_.emplace(report_destination(settings), settings.local);
    }
    contribute_to_report();
  } catch (const std::exception& error) {
    notice_once(Cause::rank, std::string{"cannot finish in order: "} + error.what());
  }
}

void Runtime::contribute_to_report() {
  if (!delivery_) return;
  const bool timed = attachment_.waits != nullptr;
  RankReport own{.rank = support::world_rank(),
                 .wall = Clock::now() - std::max(kLoadedAt, attached_at_),
                 .waits = timed ? *attachment_.waits : Waits{},
                 .thread = read_stats(),
                 .wakeups_by = counts().wakeups_by,
                 .has_events = descriptors.ever_seen(),
                 .unserved = {}};
  const bool watched = (placed_ || observing_) && !retired_.load();
  if (timed && watched && (own.has_events || attachment_.all_can_ring)) {
    own.unserved = unserved.total();
  }
  delivery_->contribute(!timed                            ? "linked"
                        : settings_.mode == Mode::observe ? "observe"
                                                          : "on",
                        own);
}

void Runtime::after_mpi_finalize() try {
  if (forked_) return;
  const auto locked = lock();
  if (const auto delivery = std::exchange(delivery_, std::nullopt)) delivery->deliver();
} catch (const std::exception& error) {
  notice(std::string{"cannot make the report: "} + error.what());
}

bool Runtime::mpi_is_active() {
  int initialized = 0;
  int finalized = 0;
  return loader::running_abi() != nullptr && PMPI_Initialized(&initialized) == MPI_SUCCESS &&
         PMPI_Finalized(&finalized) == MPI_SUCCESS && initialized != 0 && finalized == 0;
}

void Runtime::require_mpi() const {
  if (mpi_finalized_ || !mpi_is_active()) {
    throw Error{PROGRESS_ERR_MPI, "libprogress works only between MPI_Init and MPI_Finalize"};
  }
  if (attachment_.threads_granted) return;
  const std::string mismatch = loader::mpi_mismatch();
  if (!mismatch.empty()) throw Error{PROGRESS_ERR_MPI, mismatch};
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

void Runtime::require_stopped(const char* call) const {
  if (starts_ == 0) return;
  throw Error{PROGRESS_ERR_STATE, std::string{call} + " was called while progress is started"};
}

void Runtime::set_up(const Settings& settings, bool together) {
  Site site = together ? survey_together(settings) : survey_alone(settings);
  tear_down();
  site_ = std::move(site);
  settings_ = settings;
  start_thread(false);
}

void Runtime::take_control() {
  if (!std::exchange(program_in_control_, true)) update_demand();
}

// The wrappers know when there is work, except a hook's. A program that starts a spinning thread
// itself has no use for the saving.
void Runtime::update_demand() {
  if (!engine_) return;
  const bool unknown =
      attachment_.gate == nullptr || hook_ != nullptr || (program_in_control_ && engine_->spins());
  unknown ? gate().bell().raise(Demand::kUnknown | Demand::kPosted)
          : gate().bell().lower(Demand::kUnknown);
}

void Runtime::set_running(bool running) {
  if (std::exchange(running_, running) == running) return;
  running ? gate().release() : gate().hold();
}

}  // namespace overlap::progress
