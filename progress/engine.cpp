#include "progress/engine.hpp"

#include <pthread.h>

#include <utility>

#include "progress/thread_setup.hpp"

namespace overlap::progress {
namespace {

// A spinning thread watches this long for the next start, which then needs no system call.
constexpr Duration kSpinAfterStop = 200us;
// How often it looks at a program that is making MPI calls. Each look costs the program a cache
// miss, and each hand-over of the baton an interrupt.
constexpr Duration kSpinnerNap = 50us;
// A program whose MPI calls come this close together, beyond the few that post some work, gains
// nothing from a thread that needs longer to wake.
constexpr Duration kOften = 20us;
constexpr std::uint32_t kFewCalls = 32;

// For counters with one writer, which need no locked instruction.
template <class T>
void bump(std::atomic<T>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

// Holds the gate, and shows other ranks that a burst is on.
class Turn {
 public:
  explicit Turn(Gate& gate) : gate_{gate}, taken_{gate.try_take()} {
    if (taken_) bump(gate_.bell().bursts);
  }
  ~Turn() {
    if (!taken_) return;
    gate_.give_way();
    gate_.bell().burst_end.store(Clock::now().time_since_epoch().count(),
                                 std::memory_order_relaxed);
    bump(gate_.bell().bursts);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  explicit operator bool() const { return taken_; }

 private:
  Gate& gate_;
  bool taken_;
};

}  // namespace

Engine::Engine(Gate& gate, Duties duties, const Pace& pace)
    : gate_{gate},
      bell_{gate.bell()},
      duties_{std::move(duties)},
      naps_{pace.longest_nap},
      seen_releases_{gate.releases()},
      spin_{pace.spin},
      always_wanted_{pace.always_wanted} {
  std::promise<pid_t> started;
  std::future<pid_t> id = started.get_future();
  const SignalsBlocked inherited_by_thread;
  thread_ = std::thread{[this, started = std::move(started)]() mutable {
    tune_this_thread();
    if (duties_.on_start) duties_.on_start();
    // Read first: the owner takes the CPU back, and may be rung for before this thread goes on.
    const std::uint32_t answered = bell_.rings.load();
    started.set_value(static_cast<pid_t>(syscall(SYS_gettid)));
    run(answered);
  }};
  thread_id_ = id.get();
}

Engine::~Engine() {
  quit_.store(true);
  bell_.ring();
  thread_.join();
}

placement::CpuSet Engine::bind(const placement::CpuSet& cpus) const {
  return placement::bind_thread(cpus, thread_id_);
}

EngineCounts Engine::counts() {
  clockid_t clock{};
  timespec used{};
  if (pthread_getcpuclockid(thread_.native_handle(), &clock) == 0) clock_gettime(clock, &used);
  return {polls_.load(std::memory_order_relaxed), wakeups_.load(std::memory_order_relaxed),
          std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec}};
}

void Engine::run(std::uint32_t answered) {
  bool kicked = false;
  while (true) {
    const std::uint32_t ticket = bell_.rings.load();
    if (quit_.load()) return;
    const bool rung = std::exchange(answered, ticket) != ticket;

    Scene scene = look();
    scene.kicked = std::exchange(kicked, false);
    const bool spinner = spins() && (scene.wanted || gate_.exposure() != Gate::Exposure::nobody);
    if (spinner && spin(scene, rung)) continue;
    if (!spinner) {
      // The rank that rang has usually gone by now. If not, it will not ring again.
      scene.unfinished = burst(rung) || (rung && gate_.open() && bell_.waiters.load() != 0);
      scene.wanted = wanted() || scene.unfinished;
    }

    Nap nap = naps_.next(scene, Clock::now());
    if (spinner && scene.held) {
      nap = {kForever, Gate::WakeOn::new_work};
    } else if (spinner && nap.length != kForever) {
      nap = {kSpinnerNap, Gate::WakeOn::nothing};
    } else if (spins() && nap.wake_on == Gate::WakeOn::nothing) {
      nap.wake_on = Gate::WakeOn::new_work;  // On its own CPU, a kick takes little from the rank.
    }
    kicked = sleep(ticket, nap);
  }
}

Scene Engine::look() {
  const std::uint64_t releases = gate_.releases();
  const std::uint64_t activity = bell_.activity.load();
  const auto calls =
      static_cast<std::uint32_t>(Activity::finished(activity) - Activity::finished(seen_activity_));
  const auto now = Clock::now();
  const bool often_inside = calls > kFewCalls + (now - std::exchange(last_look_, now)) / kOften;
  program_quiet_ = std::exchange(seen_activity_, activity) == activity;
  return {.held = gate_.held(),
          .restarted = std::exchange(seen_releases_, releases) != releases,
          .inside = Activity::inside(activity) || often_inside,
          .blocked = Activity::driving(activity) && program_quiet_,
          .wanted = wanted(),
          .dormant = program_quiet_ && gate_.exposure() == Gate::Exposure::nobody};
}

bool Engine::wanted() const {
  return always_wanted_.load(std::memory_order_relaxed) ||
         bell_.busy.load(std::memory_order_relaxed) ||
         bell_.waiters.load(std::memory_order_relaxed) != 0 ||
         gate_.exposure() == Gate::Exposure::other_nodes;
}

void Engine::poll() {
  duties_.poll();
  bump(polls_);
}

// Returns whether MPI was still working when time ran out.
bool Engine::burst(bool rung) {
  const Turn turn{gate_};
  if (!turn) return false;
  if (duties_.before_burst) duties_.before_burst();
  bursts_.begin(Clock::now());
  while (gate_.open()) {
    poll();
    const bool someone_waits = rung && bell_.waiters.load(std::memory_order_relaxed) != 0;
    if (!bursts_.again(Clock::now(), someone_waits)) return bursts_.unfinished();
  }
  return false;
}

// Returns false if the thread should sleep before it looks again.
bool Engine::spin(const Scene& scene, bool rung) {
  const auto carry_on = [&] { return spins() && !quit_.load(std::memory_order_relaxed); };
  if (scene.held) {
    if (!scene.restarted && !std::exchange(just_spun_, false)) return false;
    const auto give_up = Clock::now() + kSpinAfterStop;
    while (gate_.held() && carry_on() && Clock::now() < give_up) cpu_relax();
    return true;
  }
  if (!program_quiet_ && !rung && !scene.restarted) return false;
  const Turn turn{gate_};
  if (!turn) return gate_.held();
  if (duties_.before_burst) duties_.before_burst();
  // For MPI_THREAD_MULTIPLE programs that are not preloaded: the pause lets them take MPI's lock.
  for (; gate_.open() && carry_on(); cpu_relax()) poll();
  just_spun_ = true;
  return true;
}

// Returns whether the program ended the sleep.
bool Engine::sleep(std::uint32_t ticket, const Nap& nap) {
  const bool armed = nap.wake_on != Gate::WakeOn::nothing;
  if (armed) gate_.arm(nap.wake_on);
  const bool park = nap.length == kForever;
  // Without a timer, nothing would make up for a kick that came just before the arming.
  const bool missed =
      park && (nap.wake_on == Gate::WakeOn::new_work ? !gate_.held()
                                                     : bell_.activity.load() != seen_activity_);
  if (!missed) {
    parked_.store(park, std::memory_order_relaxed);
    bell_.sleep(ticket, nap.length);
    parked_.store(false, std::memory_order_relaxed);
    bump(wakeups_);
  }
  return armed && gate_.disarm();
}

}  // namespace overlap::progress
