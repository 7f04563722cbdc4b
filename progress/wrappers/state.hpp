// What a wrapper needs, with what it reads on every call in places that it reaches with one load.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "progress/report/recorder.hpp"
#include "progress/thread/rank_state.hpp"
#include "progress/thread/veto.hpp"
#include "progress/tracking/neighbours.hpp"
#include "progress/tracking/tracker.hpp"

namespace overlap::progress {

// Made at MPI_Init and never destroyed.
struct Rank {
  Rank(const NodeRegistry& registry, bool rings)
      : gate{registry.own_bell()}, neighbours{registry, rings} {}

  Gate gate;
  Sleeper sleeper{gate};
  Neighbours neighbours;
  Tracker tracker{sleeper, !neighbours.are_whole_job()};
  RankState state;
  Recorder recorder{gate, neighbours};
  bool sees_turns = true, sees_every_turn = true;  // Of the MPI's engine, through any hook.
  bool handlers_run_locked = false;  // Then our thread would block inside MPI during one.
};

// What the calls that begin and end MPI need of the process.
class Lifecycle {
 public:
  // `asked` is empty for a plain MPI_Init, and `as_asked` makes the program's own call.
  virtual int initialize(int* argc, char*** argv, std::optional<int> asked, int* provided,
                         const std::function<int()>& as_asked) = 0;
  virtual int finalize(int (*real)()) = 0;
  [[nodiscard]] virtual int visible_level() const = 0;
  virtual void before_exit() = 0;  // Or MPI_Abort.
  // Says once why there was no progress, unless this library has seen MPI_Init.
  virtual void explain(const char* reason) = 0;

 protected:
  ~Lifecycle() = default;
};

// Reading the clock takes as long as a turn of the engine or a test. So it is read about once in
// each interval, and at least once in so many of those.
struct Pace {
  static constexpr int kMostSteps = 128;
  // Set inside MPI_Init. It is longer where the kernel distrusts the CPU's clock, and asks a
  // device.
  static inline constinit Duration interval = Waiter::kPatience;

  // Returns the steps until the next reading.
  int next(Time now) {
    const Duration gap = now - std::exchange(last, now) + 1ns;
    return steps = static_cast<int>(std::clamp<long>(steps * interval / gap, 1, kMostSteps));
  }

  int steps;
  Time last;
};

// Thread-local storage comes out of a small reserve, which the program's own dlopen needs too.
struct ThreadHeap {
  Waiter waiter;
  Recorder::Notes notes;
};

struct ThreadState {
  // The bits of `unfinished`: why the present call cannot simply return.
  enum : std::uint8_t { kWasBlocked = 1, kEndsWait = 2 };

  Caller* caller;  // Null before its first call, and while it runs our own code.
  std::uint8_t unfinished;
  bool runs_our_code, is_progress_thread, in_file_call;
  Pace turns, tests;
  int until_test_check;
  ThreadHeap* heap;  // It has one whenever it has a caller.
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

struct WrapperState {
  Lifecycle* lifecycle = nullptr;  // Set before the program can reach a wrapper.
  // From MPI_Init to MPI_Finalize, which MPI orders against all calls that use it; cleared in the
  // child of a fork.
  std::atomic<Rank*> rank{nullptr};
  // Set before any thread has a caller.
  Bell* bell = nullptr;
  MPI_Request null_request{};
  std::atomic<bool> has_user_op{false};
};
inline constinit WrapperState wrappers;

// While it lives, the calling thread's MPI calls pass the wrappers without entering the gate.
class Nested {
 public:
  Nested()
      : caller_{std::exchange(this_thread.caller, nullptr)},
        was_ours_{std::exchange(this_thread.runs_our_code, true)} {}
  ~Nested() {
    this_thread.caller = caller_;
    this_thread.runs_our_code = was_ours_;
  }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  Caller* caller_;
  bool was_ours_;
};

// From now on the wrappers serve this rank, and the MPI's engine reports to them.
void open_wrappers(Rank& rank);
// The calling thread's next call, and any thread's next on the full path, goes straight to MPI.
inline void close_wrappers() {
  wrappers.rank = nullptr;
  this_thread.caller = nullptr;
}

}  // namespace overlap::progress
