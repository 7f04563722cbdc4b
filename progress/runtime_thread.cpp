// The part of the runtime that starts, places and ends the thread.
#include <cstdlib>

#include "progress/loader/abi.hpp"
#include "progress/quirks/ucx.hpp"
#include "progress/runtime.hpp"

namespace overlap::progress {
namespace {

// The caller may hold a lock of the loader that the thread is waiting for.
constexpr Duration kWaitAtRetiring = 1s;

// False if MPI's own definitions come first in the search order.
bool intercepts_finalize() {
  return loader::front.load() != nullptr || !loader::same_home(dlsym(RTLD_DEFAULT, "PMPI_Finalize"),
                                                               loader::in_mpi(loader::kLandmark));
}

}  // namespace

void Runtime::start_thread(bool observe) {
  const Surroundings surroundings{gate(), descriptors, unserved};
  const Pace pace{.events = settings_.wake != Wake::timer, .longest_nap = settings_.interval};
  if (observe) {
    engine_ = std::make_unique<Engine>(surroundings, Duties{}, pace);
    observing_ = true;
    return;
  }
  const auto retire_for_ucx = [this] {
    retire(Cause::program, "this UCX has made a worker that only one thread may use");
  };
  if (quirks::ucx::has_single_threaded_worker(retire_for_ucx)) retire_for_ucx();
  if (const std::string hazard = quirks::second_thread_hazard(); !hazard.empty()) {
    retire(Cause::program, hazard);
  }
  rank_state.find_gpus();
  rank_state.capture();
  poll_ = quirks::make_poll();
  // A first call needs the loader's lock, which the program may hold while it waits for the thread.
  (*poll_)();
  engine_ = std::make_unique<Engine>(surroundings, duties(), pace);
  observing_ = false;
  gate_at_exit_.store(&gate());
  const bool first_thread = !placed_;
  place(settings_.placement);
  if (!first_thread) return;

  // Registered after MPI_Init, so it runs before MPI's own handlers and destructors.
  std::atexit([] {
    if (Gate* running = instance().gate_at_exit_.load()) running->hold(kWaitAtExit);
  });
  if (!intercepts_finalize()) {
    notice_once(Cause::program,
                "this library was loaded after MPI, so it cannot see MPI_Finalize or MPI's events: "
                "link it before MPI, or call progress_finalize and MPI_Barrier first");
  }
}

Duties Runtime::duties() {
  int level = MPI_THREAD_MULTIPLE;
  check_mpi(PMPI_Query_thread(&level), "MPI_Query_thread");
  const bool exclusive = attachment_.gate != nullptr ? gate().entry() != Gate::Entry::counted
                                                     : level < MPI_THREAD_MULTIPLE;
  return {.on_start = attachment_.on_thread_start,
          .before_burst =
              [this] {
                rank_state.adopt();
                if (attachment_.before_burst) attachment_.before_burst();
              },
          .poll =
              [this] {
                if (hook_ != nullptr) hook_(hook_argument_);
                if (attachment_.with_each_poll) attachment_.with_each_poll();
                (*poll_)();
              },
          .arm = [exclusive](std::vector<int>& list) { return quirks::ucx::arm(list, exclusive); },
          .on_failure = [this](const char* reason) { retire(Cause::rank, reason); }};
}

void Runtime::tear_down() {
  set_running(false);
  gate_at_exit_.store(nullptr);
  earlier_threads_ = counts();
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
  engine_->set_exclusive(site_.exclusive && !moved);
  engine_->set_spin(settings_.wait == Wait::spin ||
                    (settings_.wait == Wait::automatic && placement::is_spare(where_.sharing)));
  update_demand();
}

void Runtime::retire(Cause cause, const std::string& reason) {
  if (retired_.exchange(true)) return;
  gate().hold(kWaitAtRetiring);
  notice_once(cause, "the thread stays off: " + reason);
}

}  // namespace overlap::progress
