#include "progress/runtime.hpp"

#include <pthread.h>

#include <cstdlib>
#include <utility>

#include "progress/error.hpp"
#include "progress/finalize_hook.hpp"
#include "progress/last_meeting.hpp"
#include "progress/mpi_family.hpp"
#include "progress/report_delivery.hpp"
#include "support/node.hpp"

namespace overlap::progress {
namespace {

// MPI_Abort calls exit with MPI's lock held, so the thread may never come out.
constexpr Duration kWaitAtExit = 100ms;

const Clock::time_point kLoadedAt = Clock::now();

bool mpi_is_active() {
  int initialized = 0;
  int finalized = 0;
  PMPI_Initialized(&initialized);
  PMPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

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
  pthread_atfork(nullptr, nullptr, [] {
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
  if (!engine_) {
    require_mpi();
    set_up(read_settings(nullptr), false);
  }
  take_control();
  ++starts_;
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
  if (!engine_) {
    stats.placement = PROGRESS_ON_NONE;
    stats.cpu = -1;
  }
  return stats;
}

progress_stats Runtime::read_stats() {
  const EngineCounts counts = earlier_threads_ + (engine_ ? engine_->counts() : EngineCounts{});
  return {.size = sizeof(progress_stats),
          .polls = counts.polls,
          .wakeups = counts.wakeups,
          .cpu_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds{counts.cpu_time}.count()),
          .placement = placed_ ? public_placement(where_.sharing) : PROGRESS_ON_NONE,
          .cpu = where_.cpu,
          .spins = engine_ && engine_->spins(),
          .parked = !engine_ || engine_->parked()};
}

int Runtime::attach(const Attachment& attachment) try {
  const auto locked = lock();
  const Settings settings = read_settings(nullptr);
  attachment_ = attachment;
  *attachment.timed = agree_on_report(settings);
  if (*attachment.timed) check_report_path(settings);
  if (attachment.gate == nullptr) {
    survey(settings, !settings.local);
  } else {
    set_up(settings, !settings.local);
    set_running(true);
  }
  defer_farewell();
  attached_at_ = Clock::now();
  return PROGRESS_SUCCESS;
} catch (const Error& error) {
  if (error.code() != PROGRESS_ERR_SETTING) notice(error.what());
  return error.code();
} catch (const std::exception& error) {
  notice(std::string{"cannot start the thread: "} + error.what());
  return PROGRESS_ERR_SYSTEM;
}

void Runtime::before_mpi_finalize() {
  if (forked_) return;
  const auto locked = lock();
  if (!mpi_is_active() || std::exchange(mpi_finalized_, true)) return;
  tear_down();
  if (!farewell_is_deferred_) farewell();
}

void Runtime::defer_farewell() {
  if (std::exchange(farewell_is_deferred_, true)) return;
  call_inside_finalize([] {
    if (instance().mpi_finalized_) instance().farewell();
  });
}

void Runtime::farewell() {
  const Settings settings = read_settings(nullptr);
  if (settings.mode == Mode::off || !mpi_mismatch(PMPI_Get_library_version).empty()) return;
  report(settings);
  if (!settings.local) meet_before_finalize(all_have_library_);
}

void Runtime::report(const Settings& settings) {
  const bool preloaded = attachment_.waits != nullptr;
  if (preloaded ? !*attachment_.timed : settings.report.empty()) return;
  const char* mode = settings.mode == Mode::observe ? "observe" : "on";
  deliver_report(settings, preloaded ? mode : "linked",
                 {support::world_rank(), Clock::now() - std::max(kLoadedAt, attached_at_),
                  preloaded ? *attachment_.waits : Waits{}, read_stats()});
}

void Runtime::require_mpi() const {
  if (mpi_finalized_ || !mpi_is_active()) {
    throw Error{PROGRESS_ERR_MPI, "libprogress works only between MPI_Init and MPI_Finalize"};
  }
  if (attachment_.gate != nullptr) return;  // The preload has checked the rest.
  const std::string mismatch = mpi_mismatch(PMPI_Get_library_version);
  if (!mismatch.empty()) throw Error{PROGRESS_ERR_MPI, mismatch};
  int level = MPI_THREAD_SINGLE;
  check_mpi(PMPI_Query_thread(&level), "MPI_Query_thread");
  if (level < MPI_THREAD_SERIALIZED) {
    throw Error{PROGRESS_ERR_THREAD_LEVEL,
                std::string{"MPI's thread level is "} +
                    (level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED") +
                    ", but libprogress needs MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE: ask "
                    "MPI_Init_thread for one"};
  }
}

void Runtime::require_stopped(const char* call) const {
  if (starts_ == 0) return;
  throw Error{PROGRESS_ERR_STATE, std::string{call} + " was called while progress is started"};
}

Site Runtime::survey(const Settings& settings, bool together) {
  all_have_library_ |= together;
  return together ? survey_together(settings) : survey_alone(settings);
}

void Runtime::set_up(const Settings& settings, bool together) {
  Site site = survey(settings, together);
  tear_down();
  site_ = std::move(site);
  settings_ = settings;

  defer_farewell();
  auto poll = std::make_unique<MpiPoll>();
  const auto poll_once = [this, &mpi = *poll] {
    if (hook_ != nullptr) hook_(hook_argument_);
    mpi();
  };
  engine_ = std::make_unique<Engine>(
      gate(), Duties{attachment_.on_thread_start, attachment_.before_burst, poll_once},
      Pace{.longest_nap = settings.interval});
  poll_ = std::move(poll);
  gate_at_exit_.store(&gate());
  const bool first_thread = !placed_;
  place(settings.placement);
  if (!first_thread) return;

  // Registered after MPI_Init, so it runs before MPI's own handlers and destructors.
  std::atexit([] {
    if (Gate* running = instance().gate_at_exit_.load()) running->hold(kWaitAtExit);
  });
  if (!intercepts_finalize() && support::world_rank() == 0) {
    notice(
        "this library was loaded after MPI, so it cannot see MPI_Finalize: link it before MPI, "
        "or call progress_finalize and MPI_Barrier first");
  }
}

void Runtime::tear_down() {
  set_running(false);
  if (!engine_) return;
  gate_at_exit_.store(nullptr);
  earlier_threads_ = earlier_threads_ + engine_->counts();
  engine_.reset();
  // Its destructor calls MPI, which may be gone if MPI_Finalize went past this library.
  if (!mpi_is_active()) std::ignore = poll_.release();
  poll_.reset();
}

void Runtime::place(Placement placement) {
  const placement::Offload& offload = site_.offload;
  const bool leave = offload.cpu >= 0 &&
                     (placement == Placement::offload ||
                      (placement == Placement::automatic && placement::is_spare(offload.sharing)));
  // Only the mask that is read back shows that the move was allowed.
  const bool moved = leave && engine_->bind({offload.cpu}) == placement::CpuSet{offload.cpu};
  if (!moved) std::ignore = engine_->bind(site_.own);
  where_ = moved ? offload : placement::Offload{};
  placed_ = true;
  engine_->set_spin(settings_.wait == Wait::spin ||
                    (settings_.wait == Wait::automatic && placement::is_spare(where_.sharing)));
  update_demand();
}

void Runtime::take_control() {
  if (!std::exchange(program_in_control_, true)) update_demand();
}

// The preload knows when there is work, except a hook's. A program that starts a spinning thread
// itself has no use for the saving.
void Runtime::update_demand() {
  if (!engine_) return;
  engine_->set_always_wanted(attachment_.gate == nullptr || hook_ != nullptr ||
                             (program_in_control_ && engine_->spins()));
}

void Runtime::set_running(bool running) {
  if (std::exchange(running_, running) == running) return;
  running ? gate().release() : gate().hold();
}

}  // namespace overlap::progress
