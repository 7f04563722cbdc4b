// What the program's threads do from inside MPI's progress engine. It must not call MPI.
#include "progress/wake/source.hpp"
#include "progress/wrappers/state.hpp"

namespace overlap::progress {
namespace {

// A test takes a turn or two, and a call that has taken this many is blocked.
constexpr unsigned kTurnsIfBlocked = 4;
// A look reads the clock, which takes as long as a turn: an 8-byte MPI_Iallreduce in a tight loop.
constexpr unsigned kTurnsPerLook = 4 * kTurnsIfBlocked;

[[gnu::noinline]] void look_at_peers(Tracker& tracker) {
  const Duration cost = tracker.wakeup_cost.load(std::memory_order_relaxed);
  if (!this_thread.waiter.due(Clock::now(), cost)) return;
  // Its owner may be waiting for a lock of the MPI's that this thread has.
  if (const std::unique_lock lock{tracker.mutex, std::try_to_lock}) {
    tracker.for_each_peer(this_thread.awaited, [&](Peer& peer, Need need) {
      this_thread.waiter.look(peer, need, cost);
    });
  }
}

// If a wait's first turns are busy although nothing has arrived, that work has lain here since the
// program left MPI. Open MPI sends nothing of an in-place MPI_Iallreduce until then.
[[gnu::noinline]] void count_own_work(Tracker& tracker) {
  constexpr int kBusyTurns = 2;  // In wake-ups. Idle turns with cold caches take half of one.
  const Clock::time_point began = std::exchange(this_thread.wait_began, {});
  if (Clock::now() - began > kBusyTurns * tracker.wakeup_cost.load()) {
    tracker.gate.bell().add_unserved(tracker.sleeper.left(), began);
  }
}

}  // namespace

void descriptor_was_served() {
  // The MPI's own threads poll too, for the launcher's messages.
  Tracker* const tracker = this_thread.on_full_path ? wrappers.tracker.load() : nullptr;
  if (tracker == nullptr) return;
  tracker->uses_network.store(true, std::memory_order_relaxed);
  this_thread.found_work = true;
}

void engine_turned(bool found_work) {
  ++this_thread.turns;
  if (this_thread.is_progress_thread) return void(this_thread.found_work |= found_work);
  Tracker* const tracker = wrappers.in_use.load(std::memory_order_relaxed);
  if (tracker == nullptr || this_thread.turns % kTurnsIfBlocked != 0) return;
  Bell& bell = tracker->gate.bell();
  bump(bell.turns);
  const std::uint64_t calls = bell.calls.load(std::memory_order_relaxed);
  if (std::exchange(this_thread.calls_seen, calls) == calls) {
    tracker->sleeper.note_return();
    tracker->sleeper.note_blocked();
    if (this_thread.wait_began != Clock::time_point{}) count_own_work(*tracker);
  }
  if (this_thread.awaits && this_thread.turns % kTurnsPerLook == 0) look_at_peers(*tracker);
}

}  // namespace overlap::progress
