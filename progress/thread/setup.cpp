#include "progress/thread/setup.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <initializer_list>

namespace overlap::progress {
namespace {

// The kernel's first struct sched_attr, which older C libraries do not declare.
struct SchedulingAttributes {
  std::uint32_t size, policy;
  std::uint64_t flags;
  std::int32_t nice;
  std::uint32_t priority;
  std::uint64_t runtime_ns, deadline_ns, period_ns;
};

// Since Linux 6.12, a waking thread with a shorter slice than the running one preempts it. This is
// long enough for a whole burst, so that the thread is seldom descheduled inside MPI.
constexpr std::uint64_t kSliceNs = 500'000;

}  // namespace

void tune_this_thread() {
  pthread_setname_np(pthread_self(), "progress");
  prctl(PR_SET_TIMERSLACK, 1UL);

  SchedulingAttributes attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER && attributes.policy != SCHED_BATCH) return;
  attributes.policy = SCHED_OTHER;  // A batch thread never preempts.
  attributes.runtime_ns = kSliceNs;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

SignalsBlocked::SignalsBlocked() {
  sigset_t blocked;
  sigfillset(&blocked);
  // A fault must still reach the program's or MPI's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&blocked, fault);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

}  // namespace overlap::progress
