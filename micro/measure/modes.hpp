// Switches libprogress and the loaded strategies between the modes of a table.
#pragma once

#include <string>

#include "micro/cli/options.hpp"
#include "micro/job/mpi.hpp"
#include "micro/measure/strategy.hpp"

namespace overlap::micro {

// libprogress has already printed why.
struct BadProgressSetting {};

// Construction is collective. It takes control of a preloaded thread too, so that baselines are
// measured without one.
class ModeSwitch {
 public:
  // Before MPI_Init. The wrappers that the benchmarks link then start no thread of their own
  // accord, and are bypassed except in the modes that have a thread, so that the others are plain
  // MPI.
  static void claim_thread();

  // Without `threaded` it leaves libprogress alone, and has only the mode `none`.
  ModeSwitch(const Comm& comm, bool threaded);
  ~ModeSwitch();
  ModeSwitch(const ModeSwitch&) = delete;
  ModeSwitch& operator=(const ModeSwitch&) = delete;

  // Collective. Initialises them, and leaves each stopped. Throws UsageError.
  void add(std::vector<Strategy> strategies);
  std::vector<Strategy>& strategies() { return strategies_; }

  // Not timed. Afterwards the thread is as in a loop that has used `mode` for a while: for `none`,
  // asleep with no timer.
  void enter(const Mode& mode);
  // Collective: where the threads of `mode` run, at worst. Empty unless they are ours.
  std::string placement(const Mode& mode);

  // The thread calls hook(argument) before each poll.
  static void set_hook(void (*hook)(void*), void* argument);
  static void clear_hook() noexcept;

  // These bracket the compute phase.
  void start() const;
  void stop() const;

 private:
  const Comm& comm_;
  bool threaded_;
  bool ours_ = false;  // Whether the current mode has our thread.
  std::vector<Strategy> strategies_;
  Strategy* strategy_ = nullptr;  // That of the current mode.
};

}  // namespace overlap::micro
