// What the progress thread asks of the kernel. Nothing here needs a privilege, and a refusal only
// costs latency.
#pragma once

#include <csignal>

namespace overlap::progress {

// Names the calling thread, and makes its short sleeps end on time and preempt the computation.
void tune_this_thread();

// Blocks asynchronous signals while it lives. A thread started meanwhile keeps them blocked, so the
// program's handlers never run on it.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t previous_{};
};

}  // namespace overlap::progress
