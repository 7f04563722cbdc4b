// Threads of ours, and what they ask of the kernel. Nothing here needs a privilege.
#pragma once

#include <pthread.h>

#include <functional>

#include "progress/base/futex.hpp"

namespace overlap::progress {

// A thread on which none of the program's signal handlers run. Its stack does not follow
// `ulimit -s`, which may be far too large, and lies on top of the program's thread-local data,
// which glibc would take out of it.
class Thread {
 public:
  // Throws std::system_error.
  explicit Thread(std::function<void()> run);
  ~Thread() { pthread_join(handle_, nullptr); }
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  [[nodiscard]] pthread_t handle() const { return handle_; }

 private:
  std::function<void()> run_;
  pthread_t handle_{};
};

inline Duration cpu_time(clockid_t clock = CLOCK_THREAD_CPUTIME_ID) {
  timespec used{};
  clock_gettime(clock, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

// Names the calling thread, and makes its short sleeps end on time and preempt the computation. A
// refusal only costs latency.
void tune_this_thread();

}  // namespace overlap::progress
