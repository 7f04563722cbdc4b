// The part of a rank's state that wakes its thread, and that tells others whether to. Under the
// preload it lives in memory that the node's ranks share; all zeros is a valid start.
#pragma once

#include <atomic>
#include <cstdint>

#include "progress/futex.hpp"

namespace overlap::progress {

// Two cache lines, because adjacent lines are prefetched in pairs.
inline constexpr std::size_t kNoFalseSharing = 128;

// Bell::activity counts three things, so that one store can announce an MPI call.
struct Activity {
  static constexpr std::uint64_t kInside = 1;             // Program threads inside MPI.
  static constexpr std::uint64_t kDriving = 1ULL << 16;   // Those in a call that runs MPI's engine.
  static constexpr std::uint64_t kFinished = 1ULL << 32;  // Such calls that have returned.

  static bool inside(std::uint64_t word) { return word % kDriving != 0; }
  static bool driving(std::uint64_t word) { return word % kFinished >= kDriving; }
  static std::uint64_t finished(std::uint64_t word) { return word / kFinished; }
};

struct Bell {
  // Written by the program around every MPI call (see Gate for the ordering).
  alignas(kNoFalseSharing) std::atomic<std::uint64_t> activity;
  // Written by the program: it has nonblocking work outstanding. A hint, so relaxed.
  std::atomic<bool> busy;

  // The futex that the thread sleeps on; anyone adds one.
  alignas(kNoFalseSharing) std::atomic<std::uint32_t> rings;
  // Other ranks that are inside a call which waits for this rank, and how many ever were. Each adds
  // to both before it reads `activity`.
  std::atomic<std::uint32_t> waiters, arrivals;
  // Written by the thread. Sequentially consistent with `rings`: either the ringer sees this, or
  // the futex sees the ring.
  std::atomic<bool> asleep;

  // Reasons why the thread may not poll, such as being stopped; written by the program (see Gate).
  alignas(kNoFalseSharing) std::atomic<std::uint32_t> holds;
  // Written by the thread: odd during a burst of polls; and when the last one ended. Other ranks
  // learn from these whether their calls depend on it. Hints, so relaxed.
  std::atomic<std::uint32_t> bursts;
  std::atomic<Clock::rep> burst_end;

  void ring() {
    rings.fetch_add(1);
    if (!asleep.load() || !asleep.exchange(false)) return;
    // The thread may have taken a ticket since the first step, and not be in the futex yet.
    rings.fetch_add(1);
    futex_wake(rings);
  }

  // `ticket` is `rings` as read before the thread last looked for work.
  void sleep(std::uint32_t ticket, Duration limit) {
    asleep.store(true);
    futex_wait(rings, ticket, limit);
    asleep.store(false);
  }
};

}  // namespace overlap::progress
