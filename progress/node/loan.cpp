#include "progress/node/loan.hpp"

#include <sys/stat.h>

#include <cerrno>

namespace overlap::progress {
namespace {

ino_t own_pid_namespace() {
  static const ino_t kOwn = [] {
    struct stat status {};
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
  }();
  return kOwn;
}

// The id of a thread that has ended may by now be anybody's.
bool thread_lives(Bell& bell) {
  const int state = pthread_mutex_trylock(&bell.thread_lock);
  if (state == 0 || state == EOWNERDEAD) pthread_mutex_unlock(&bell.thread_lock);
  return state == EBUSY;
}

}  // namespace

Lease::Lease(Bell& bell) : bell_{bell} {
  const Time now = Clock::now();
  const Time until = now + 2 * kLongestLoan;
  Time last = bell.leased_until.load();
  if (last < now && bell.leased_until.compare_exchange_strong(last, until)) until_ = until;
}

Lease::~Lease() {
  if (*this) bell_.leased_until.compare_exchange_strong(until_, Time{});
}

bool Lease::move_to(int cpu) const {
  if (bell_.lent_cpu.exchange(cpu + 1) == cpu + 1) return true;
  cpu_set_t one{};
  CPU_SET(cpu, &one);
  const bool moved = bind(one);
  // Again, since the thread may have gone home just before it was moved.
  moved ? bell_.lent_cpu.store(cpu + 1) : send_home();
  return moved;
}

void Lease::send_home() const {
  std::ignore = bind(bell_.home);
  bell_.lent_cpu = 0;
}

bool Lease::bind(const cpu_set_t& cpus) const {
  return bell_.help.load() == Help::lend && bell_.pid_namespace == own_pid_namespace() &&
         bell_.pid_namespace != 0 && thread_lives(bell_) &&
         sched_setaffinity(bell_.thread_id, sizeof cpus, &cpus) == 0;
}

Lendable::Lendable(Bell& bell) : bell_{bell} {
  if (bell.thread_id == 0) {  // A lender may still be trying the lock of an earlier thread.
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(&bell.thread_lock, &attributes) == 0) {
      bell.pid_namespace = own_pid_namespace();
    }
  }
  bell.thread_id = static_cast<pid_t>(syscall(SYS_gettid));
  pthread_mutex_lock(&bell.thread_lock);
}

Lendable::~Lendable() {
  bell_.help.store(Help::none);
  pthread_mutex_unlock(&bell_.thread_lock);
}

Loan lend_this_core(Bell& bell, Duration linger) {
  const Lease lease{bell};
  if (!lease) return Loan::taken;
  if (!lease.move_to(sched_getcpu())) return Loan::refused;

  bell.linger = linger;
  std::uint32_t knock = Bell::kNoKnock;
  if (!bell.knock.compare_exchange_strong(knock, Bell::kLent)) return Loan::taken;
  // The thread usually preempts this one at once, and has answered when the ring returns.
  knock = Bell::kLent;
  if (bell.ring() && bell.knock.compare_exchange_strong(knock, Bell::kLenderSleeps)) {
    futex_wait(bell.knock, Bell::kLenderSleeps, Lease::kLongestLoan);
  }
  if (!bell.sleeps_on_futex.load() || bell.knock.load() != Bell::kNoKnock) lease.send_home();
  return Loan::made;
}

void send_home(Bell& bell) {
  if (bell.lent_cpu.load() == 0) return;
  if (const Lease lease{bell}; lease) lease.send_home();
}

// Without a lease, which it would hold while it waits for its own CPU. If a lender comes between
// the two steps, the thread is at home a little early.
void go_home(Bell& bell) {
  if (bell.lent_cpu.exchange(0) != 0) sched_setaffinity(0, sizeof bell.home, &bell.home);
}

void end_loan_early(Bell& bell) {
  if (bell.knock.load() < Bell::kLent) return;
  bell.answer();
  go_home(bell);
}

}  // namespace overlap::progress
