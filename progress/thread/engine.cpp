#include "progress/thread/engine.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <future>
#include <numeric>
#include <utility>

#include "progress/thread/setup.hpp"

namespace overlap::progress {
namespace {

// For counters with one writer, which need no locked instruction.
template <class T>
void bump(std::atomic<T>& counter) {
  counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

// Holds the gate, and shows other ranks that a burst is on.
class Turn {
 public:
  explicit Turn(Gate& gate) : gate_{gate}, taken_{gate.try_take()} {
    if (!taken_) return;
    gate_.bell().lower(Demand::kPosted | Demand::kTrusted);
    bump(gate_.bell().bursts);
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

// The nodes of a cluster agree on the time of day, but not on when they booted.
Duration time_of_day_phase() {
  return std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
}

}  // namespace

std::uint64_t EngineCounts::wakeups() const {
  return std::reduce(wakeups_by.begin(), wakeups_by.end());
}

EngineCounts EngineCounts::operator+(const EngineCounts& other) const {
  EngineCounts sum{polls + other.polls, wakeups_by, cpu_time + other.cpu_time};
  for (std::size_t i = 0; i < wakeups_by.size(); ++i) sum.wakeups_by[i] += other.wakeups_by[i];
  return sum;
}

Engine::Engine(const Surroundings& surroundings, Duties duties, const Pace& pace)
    : gate_{surroundings.gate},
      bell_{gate_.bell()},
      descriptors_{surroundings.descriptors},
      unserved_{surroundings.unserved},
      duties_{std::move(duties)},
      events_{pace.events},
      sleeper_{bell_},
      naps_{pace.longest_nap, time_of_day_phase()},
      seen_releases_{gate_.releases()},
      spin_{pace.spin} {
  std::promise<pid_t> started;
  std::future<pid_t> id = started.get_future();
  const SignalsBlocked inherited_by_thread;
  thread_ = std::thread{[this, started = std::move(started)]() mutable {
    tune_this_thread();
    if (duties_.on_start) duties_.on_start();
    if (events_) Descriptors::listener = &descriptors_;
    // Read first: the owner takes the CPU back, and may be rung for before this thread goes on.
    const std::uint32_t answered = bell_.rings.load();
    started.set_value(static_cast<pid_t>(syscall(SYS_gettid)));
    try {
      run(answered);
    } catch (const std::exception& error) {
      if (duties_.on_failure) duties_.on_failure(error.what());
    }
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
  EngineCounts counts{polls_.load(std::memory_order_relaxed),
                      {},
                      std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec}};
  for (std::size_t i = 0; i < wakeups_.size(); ++i) {
    counts.wakeups_by[i] = wakeups_[i].load(std::memory_order_relaxed);
  }
  return counts;
}

void Engine::run(std::uint32_t answered) {
  bool was_deaf = false;
  for (Source source = Source::timer;;) {
    const std::uint32_t ticket = bell_.rings.load();
    if (quit_.load()) return;
    if (gate_.broken()) throw std::runtime_error{"the kernel now refuses membarrier"};
    const bool rung = std::exchange(answered, ticket) != ticket;

    Observation seen = look(source);
    if (spins() && (seen.awaited || (seen.demand & (Demand::kWanted | Demand::kWindow)) != 0)) {
      if (!spin(seen, rung)) source = sleep(ticket, naps_.next_for_spinner(seen, Clock::now()));
      continue;
    }
    duties_.poll ? serve(seen) : observe(seen);
    const auto now = Clock::now();
    seen.awake = now - awake_since_;
    const Nap nap = naps_.next(seen, now);
    if (nap.mute) descriptors_.mute_ready();
    if (source == Source::timer && !was_deaf) descriptors_.unmute();
    was_deaf = nap.deaf;
    source = sleep(ticket, nap);
  }
}

Observation Engine::look(Source source) {
  const std::uint64_t releases = gate_.releases();
  const std::uint64_t activity = bell_.activity.load();
  const std::uint64_t before = std::exchange(seen_activity_, activity);
  program_quiet_ = before == activity;
  return {.source = source,
          .demand = bell_.demand.load(),
          .awaited = bell_.waiters.load() != 0,
          .held = gate_.held(),
          .restarted = std::exchange(seen_releases_, releases) != releases,
          .inside = Activity::inside(activity),
          .calls =
              static_cast<std::uint32_t>(Activity::finished(activity) - Activity::finished(before)),
          .burst = {}};
}

// If waking took the CPU from one of the program's threads, the kernel has counted that.
bool Engine::core_is_free() {
  rusage usage{};
  if (!exclusive_.load(std::memory_order_relaxed) || getrusage(RUSAGE_SELF, &usage) != 0) {
    return false;
  }
  const bool preempted = std::exchange(seen_preemptions_, usage.ru_nivcsw) != usage.ru_nivcsw;
  const bool slept = std::exchange(seen_sleeps_, usage.ru_nvcsw) != usage.ru_nvcsw;
  return core_was_free_ = !preempted && (slept || core_was_free_);
}

void Engine::poll() {
  duties_.poll();
  bump(polls_);
}

void Engine::serve(Observation& seen) {
  const auto begin = Clock::now();
  if (!seen.awaited && naps_.self_driven(seen, begin)) return bell_.lower(Demand::kPosted);
  const Turn turn{gate_};
  if (turn) {
    if (duties_.before_burst) duties_.before_burst();
    descriptors_.forget();
    const bool stay = naps_.worth_staying(seen);
    bursts_.begin(Clock::now());
    for (bool more = true; more && gate_.open();) {
      poll();
      more = bursts_.again(Clock::now(), descriptors_.take_ready(),
                           stay && bell_.waiters.load(std::memory_order_relaxed) != 0,
                           bell_.arrivals.load(std::memory_order_relaxed));
    }
    seen.burst = bursts_.end();
    const bool wanted = (seen.demand & Demand::kWanted) != 0;
    armed_.clear();
    if (wanted && duties_.arm && !duties_.arm(armed_)) seen.burst.unfinished = true;
    // What only a tick brought to light arrived half a nap ago, on average.
    if (wanted && program_quiet_ && seen.source == Source::timer && seen.burst.worked) {
      unserved_.add((begin - std::min(begin, asleep_since_)) / 2);
    }
    seen.core_free =
        (seen.demand & Demand::kInFlight) != 0 && !seen.burst.announced && core_is_free();
  }
  // The rank that rang has usually gone by now. If not, it will not ring again.
  seen.awaited = bell_.waiters.load() != 0;
  seen.held = gate_.held();
  seen.inside = Activity::inside(bell_.activity.load()) || (!turn && !seen.held);
}

void Engine::observe(Observation& seen) {
  const Turn turn{gate_};
  if (!turn) return;
  marked_by_event_ = seen.source == Source::event || (marked_by_event_ && unserved_.marked());
  marked_by_event_ || seen.awaited ? unserved_.mark(Clock::now()) : unserved_.unmark();
  // The descriptor stays ready until the program's next call, so wait for the end of that.
  seen.inside = marked_by_event_;
}

// Returns false if the thread should sleep before it looks again.
bool Engine::spin(const Observation& seen, bool rung) {
  const auto carry_on = [&] { return spins() && !quit_.load(std::memory_order_relaxed); };
  if (seen.held) {
    if (!seen.restarted && !std::exchange(just_spun_, false)) return false;
    const auto give_up = Clock::now() + NapPolicy::kSpinAfterStop;
    while (gate_.held() && carry_on() && Clock::now() < give_up) cpu_relax();
    return true;
  }
  if (!program_quiet_ && !rung && !seen.restarted) return false;
  const Turn turn{gate_};
  if (!turn) return gate_.held();
  if (duties_.before_burst) duties_.before_burst();
  // For MPI_THREAD_MULTIPLE programs that are not preloaded: the pause lets them take MPI's lock.
  for (; gate_.open() && carry_on(); cpu_relax()) poll();
  just_spun_ = true;
  return true;
}

Source Engine::sleep(std::uint32_t ticket, const Nap& nap) {
  awake_since_ = Clock::now();
  if (gate_.arm(nap.ring_on) && !(marked_by_event_ && unserved_.marked())) return Source::doorbell;
  if (gate_.broken()) return Source::doorbell;  // Nobody would ring.
  // To an observer, room to send is no sign of work: it may have missed MPI's last look.
  const short events = duties_.poll ? POLLIN | POLLPRI | POLLOUT : POLLIN;
  const auto watched =
      nap.watch && events_ ? descriptors_.to_watch(armed_, events) : std::span<pollfd>{};
  asleep_since_ = Clock::now();
  parked_.store(nap.deadline == kNever, std::memory_order_relaxed);
  const Source source = nap.deaf ? sleeper_.pause(ticket, nap.deadline)
                                 : sleeper_.sleep(ticket, nap.deadline, watched);
  awake_since_ = Clock::now();
  parked_.store(false, std::memory_order_relaxed);
  bump(wakeups_[static_cast<std::size_t>(source)]);
  return source;
}

}  // namespace overlap::progress
