// Switches libprogress between the modes of a table.
#pragma once

#include <string>

#include "micro/harness/mpi.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

// libprogress has already printed why.
struct BadProgressSetting {};

// Construction is collective. It takes control of a preloaded thread too, so that baselines are
// measured without one.
class ModeSwitch {
 public:
  explicit ModeSwitch(const Comm& comm);
  ~ModeSwitch();
  ModeSwitch(const ModeSwitch&) = delete;
  ModeSwitch& operator=(const ModeSwitch&) = delete;

  // Not timed. Afterwards the thread is as in a loop that has used `mode` for a while: for `none`,
  // asleep with no timer.
  void enter(Mode mode);
  // Collective: where the threads of `mode` run, at worst. Empty for `none`.
  std::string placement(Mode mode);

  // The thread calls hook(argument) before each poll; null removes it.
  static void set_hook(void (*hook)(void*), void* argument);

  // These bracket the compute phase.
  void start() const;
  void stop() const;

 private:
  const Comm& comm_;
  Mode mode_ = Mode::none;
};

}  // namespace overlap::micro
