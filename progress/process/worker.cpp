#include "progress/process/worker.hpp"

#include <thread>

#include "progress/node/loan.hpp"
#include "progress/quirks/quirks.hpp"
#include "progress/report/lateness.hpp"
#include "progress/wake/descriptors.hpp"
#include "progress/wake/ucx.hpp"

namespace overlap::progress {
namespace {

// Between the program's calls, so a worker that the MPI has tried and destroyed does not count.
void check_ucx_workers() {
  if (!instance<Ucx>().has_single_threaded_worker()) return;
  keep_thread_off("this UCX has made a worker that only one thread may use");
}

}  // namespace

Worker::Worker(Rank& rank, int thread_level, bool saw_init, bool saw_loads)
    : rank_{rank}, thread_level_{thread_level}, saw_init_{saw_init}, saw_loads_{saw_loads} {
  rank.gate.hold();
}

std::span<WakeSource* const> Worker::sources() const {
  return wake_sources().first(settings_.wake == Wake::timer ? 0 : wake_sources().size());
}

void Worker::start(const Settings& settings, ThreadCpus cpus, bool observes) {
  end();
  settings_ = settings;
  cpus_ = std::move(cpus);
  note_whether_work_shows();
  if (!observes) {
    check_ucx_workers();
    const std::string hazard = quirks::second_thread_hazard(saw_loads_ && saw_init_);
    if (!hazard.empty()) keep_thread_off(hazard);
  }
  if (!instance<Veto>().reason().empty()) return;
  rank_.state.capture();
  if (!observes) poll_ = quirks::make_poll();
  thread_ = std::make_unique<ProgressThread>(rank_.gate, rank_.sleeper, sources(),
                                             calls_for_thread(), settings.interval);
  if (!observes) place({});
}

// Work from other nodes shows only by an event, and a source may prove itself late.
void Worker::note_whether_work_shows() {
  rank_.gate.bell().record.sees_unserved =
      rank_.recorder.is_on() && settings_.wake != Wake::timer && rank_.sees_turns &&
      (rank_.neighbours.are_whole_job() || std::ranges::any_of(sources(), &WakeSource::name));
}

ThreadCalls Worker::calls_for_thread() {
  const auto poll = [this] {
    if (hook_ != nullptr) hook_(hook_argument_);
    engine.until_check = Pace::kMostSteps;  // See end_loan_early().
    (*poll_)();
    // MPICH stops at the first layer that has work, and its shared memory comes before our hooks.
    if (rank_.sees_every_turn && engine.until_check == Pace::kMostSteps) engine.found_work = true;
  };
  return {
      .on_start =
          [] {
            this_thread.runs_our_code = this_thread.is_progress_thread = true,
            Descriptors::noting = true;
          },
      .before_burst = [this] { check_ucx_workers(), rank_.state.adopt(); },
      .poll = poll_ ? poll : std::function<void()>{},
      .look_around = [this](Wakeup& seen) { look_around(seen); },
      .on_late_work = [this](Time since, bool done) { rank_.recorder.note_late_work(since, done); },
      .on_failure = [](const char* reason) { instance<Veto>().keep_off(HoldsFor::rank, reason); }};
}

void Worker::look_around(Wakeup& seen) {
  if (instance<Veto>().watch_pause(seen.at) && !seen.only_observes) seen.stopped = false;
  if (!rank_.gate.bell().record.sees_unserved) note_whether_work_shows();
  seen.all_can_ring = rank_.neighbours.are_whole_job();
  const Caller* const inside = rank_.gate.inside();
  // A hook may serve the very rank that the program is blocked for.
  if (inside != nullptr && thread_level_ == MPI_THREAD_MULTIPLE && rank_.gate.try_take_beside()) {
    if (hook_ != nullptr) hook_(hook_argument_);
    rank_.gate.give_way();
  }

  // A call that has shown no turn of the engine for long cannot ring for itself.
  const Call call = inside != nullptr ? inside->now() : Call{};
  const bool is_hidden = call.role() >= Role::access && !seen.only_observes &&
                         seen.at - inside->polled_at.load() > 2 * Waiter::kMostPatience;
  if (lookout_.has_begun() && (!is_hidden || call != lookout_.call())) {
    seen.ended_hidden_wait = lookout_.end();
    if (!seen.ended_hidden_wait) return;  // A program may be busy inside MPI, and wait for nobody.
  }
  if (!is_hidden) return;
  if (std::array<Peer*, Caller::kAddresses> room{}; lookout_.is_due(call, seen.at)) {
    lookout_.look(rank_.neighbours.named_by(*inside, room), rank_.neighbours.all(), seen.at, false);
  }
  seen.next_look = std::max(lookout_.next_look(), Clock::now() + Waiter::kMostPatience / 2);
}

void Worker::end() {
  if (!thread_) return;
  set_running(false);
  earlier_threads_ = counts();
  thread_.reset();
  poll_.reset();
}

RankReport Worker::end_for_good() {
  RankReport own;
  if (thread_) write_if_it_fits(why_late(thread_->id()), own.late_because);
  const bool had_thread = thread_ || where_;
  end();
  own.thread = stats();
  own.wakeups_by = counts().wakeups_by;
  own.wakeups_lent = counts().lent;
  own.off_because = rank_.gate.bell().record.off_because;
  if (!had_thread || own.off_because[0] != '\0') return own;
  std::string names;
  for (WakeSource* source : sources()) {
    if (const char* name = source->name()) names.append(name).append(" ");
  }
  own.has_events = !names.empty();
  own.needs_events = !rank_.neighbours.are_whole_job();
  note_whether_work_shows();
  write_if_it_fits(names + (rank_.neighbours.all().empty() ? "timer" : "doorbell timer"),
                   own.wake_sources);
  return own;
}

void Worker::set_running(bool running) {
  if (std::exchange(running_, running) == running) return;
  running ? rank_.sleeper.start() : rank_.gate.hold();
}

void Worker::give_control() {
  if (!std::exchange(program_in_control_, true)) update_demand();
}

void Worker::place(std::optional<Placement> placement) {
  // A thread that has failed has ended, and its id may be another's by now.
  if (!polls() || !instance<Veto>().reason().empty()) return;
  Bell& bell = rank_.gate.bell();
  const placement::Offload& offload = cpus_.offload;
  const Placement asked = placement.value_or(settings_.placement);
  const bool leave =
      offload.cpu >= 0 && (asked == Placement::offload ||
                           (asked == Placement::automatic && placement::is_spare(offload.sharing)));
  std::optional<Lease> lease;
  while (!lease.emplace(bell)) std::this_thread::sleep_for(Waiter::kMostPatience);
  lease->send_home();
  // Only the mask that is read back shows that the move was allowed.
  const placement::CpuSet target{offload.cpu};
  const bool moved = leave && placement::bind_thread(target, thread_->id()) == target;
  if (!moved) placement::bind_thread(cpus_.own, thread_->id());
  where_ = moved ? offload : placement::Offload{};
  const bool is_spare = placement::is_spare(where_->sharing);
  const bool may_move = settings_.lend && settings_.wait != Wait::spin &&
                        sched_getaffinity(thread_->id(), sizeof bell.home, &bell.home) == 0;
  bell.help = is_spare || settings_.wait == Wait::spin ? Help::ring
              : may_move                               ? Help::lend
                                                       : Help::at_a_cost;
  thread_->spinner.set(settings_.wait == Wait::spin                    ? Spin::always
                       : settings_.wait == Wait::automatic && is_spare ? Spin::while_cpu_is_free
                                                                       : Spin::never);
  update_demand();
  if (!running_) rank_.sleeper.park();
}

void Worker::set_hook(void (*hook)(void*), void* argument) {
  const bool was_running = running_;  // It is, under a preload that is still in control.
  set_running(false);
  hook_ = hook;
  hook_argument_ = argument;
  update_demand();
  set_running(was_running);
}

// The wrappers know when there is work, except a hook's, and what began before they were there. A
// program that starts a spinning thread is promised polls all the time.
void Worker::update_demand() {
  const bool spins = thread_ && thread_->spinner.spins();
  const bool unknown = hook_ != nullptr || !saw_init_ || (program_in_control_ && spins);
  rank_.tracker.count_node_as_far(Tracker::kHasFreeCpu,
                                  spins || rank_.gate.bell().help == Help::ring);
  rank_.tracker.assume(unknown ? Demand::kAnswers : 0, program_in_control_);
}

ThreadCounts Worker::counts() const {
  return polls() ? thread_->counts(earlier_threads_) : earlier_threads_;
}

progress_stats Worker::stats() const {
  static_assert(PROGRESS_ON_DEDICATED + static_cast<int>(placement::Sharing::contended) ==
                PROGRESS_ON_CONTENDED);
  const ThreadCounts sums = counts();
  const bool stepped_back = thread_ && thread_->spinner.stepped_back();
  return {.size = sizeof(progress_stats),
          .polls = sums.polls,
          .wakeups = sums.wakeups(),
          .cpu_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds{sums.cpu_time}.count()),
          .placement = !where_        ? PROGRESS_ON_NONE
                       : stepped_back ? PROGRESS_ON_CONTENDED
                                      : PROGRESS_ON_DEDICATED + static_cast<int>(where_->sharing),
          .cpu = where_ ? where_->cpu : -1,
          .spins = thread_ && thread_->spinner.spins(),
          .parked = !polls() || rank_.sleeper.parked()};
}

}  // namespace overlap::progress
