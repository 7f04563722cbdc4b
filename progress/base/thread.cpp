#include "progress/base/thread.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <system_error>

#include "progress/loader/object.hpp"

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

constexpr std::size_t kStackBytes = 8 << 20;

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

Thread::Thread(std::function<void()> run) : run_{std::move(run)} {
  std::size_t bytes = kStackBytes;
  loader::for_each_object([&](const loader::Object& object) {
    for (const Elf64_Phdr& segment : object.segments()) {
      if (segment.p_type == PT_TLS) bytes += segment.p_memsz + segment.p_align;
    }
  });
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);

  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  // A fault must still reach the program's or MPI's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&blocked, fault);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  const auto enter = [](void* self) -> void* {
    return static_cast<Thread*>(self)->run_(), nullptr;
  };
  const int error = pthread_create(&handle_, &attributes, enter, this);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error{error, std::generic_category(), "pthread_create"};
}

}  // namespace overlap::progress
