// What a wrapper reads on every call, in places that it reaches with one load. Process owns all
// that they point to, and sets them.
#pragma once

#include <utility>

#include "progress/tracking/tracker.hpp"

namespace overlap::progress {

struct ThreadState {
  bool on_full_path;  // Or it is our thread, or runs our own code; see is_nested().
  bool beside_gate;   // The latter two.
  bool holds_gate;    // For the present call, in place of entering it.
  bool in_file_call;
  bool is_progress_thread;
  bool initialized_mpi;
  bool ignores_errors;  // Ours, while it asks about the program's requests.
  bool found_work;      // Ours: a wake source's hook has said so.
  bool awaits;          // Whether `awaited` describes the present call.
  Awaited awaited;
  Waiter waiter;
  Clock::time_point wait_began;  // For `observe`, if nothing had arrived before it.
  unsigned turns;                // Of MPI's engine.
  std::uint64_t calls_seen;      // Bell::calls, a few turns ago.
  // The last datatype whose size was asked. A stale entry only misjudges the work.
  MPI_Datatype type;
  int type_bytes;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread{};

struct WrapperState {
  // From MPI_Init to MPI_Finalize, which MPI orders against all calls that use it; cleared in the
  // child of a fork.
  std::atomic<Tracker*> tracker{nullptr};
  // The same, but null while a benchmark bypasses the wrappers,
  std::atomic<Tracker*> in_use{nullptr};
  // and also while calls need more than the fast path does.
  std::atomic<Tracker*> fast{nullptr};
  std::atomic<bool> has_deferred{false};  // An error handler waits for the program's next call.
  std::atomic<bool> has_user_op{false}, self_has_handler{false};

  // These are written inside MPI_Init, or by the first progress_init.
  bool timed = false, observes = false;
  bool handlers_run_locked = false;  // Then our thread would block inside MPI during one.
  bool sees_turns = true;            // Whether the MPI calls engine_turned().
};
inline constinit WrapperState wrappers;

// While it lives, the calling thread's MPI calls pass the wrappers without entering the gate.
class Nested {
 public:
  Nested()
      : was_{std::exchange(this_thread.on_full_path, true)},
        was_beside_{std::exchange(this_thread.beside_gate, true)} {}
  ~Nested() {
    this_thread.on_full_path = was_;
    this_thread.beside_gate = was_beside_;
  }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  bool was_, was_beside_;
};

// MPI-IO and callbacks re-enter. The fast path leaves its mark only in the gate.
inline bool is_nested(const Tracker& tracker) {
  return this_thread.on_full_path ||
         (tracker.gate.entry() == Gate::Entry::plain && tracker.gate.inside());
}

// Keeps the thread out of MPI for good, and says why: for a reason that the program has given.
void keep_thread_off(const std::string& reason);

}  // namespace overlap::progress
