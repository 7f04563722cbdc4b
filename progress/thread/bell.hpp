// The part of a rank's state that wakes its thread, and that tells others whether to. Under the
// preload it lives in memory that the node's ranks share; all zeros is a valid start.
#pragma once

#include <atomic>
#include <cstdint>

#include "progress/thread/futex.hpp"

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

// The bits of Bell::demand: why the thread may be needed.
struct Demand {
  using Bits = std::uint32_t;
  static constexpr Bits kWork = 1;           // Nonblocking operations are outstanding.
  static constexpr Bits kPosted = 2;         // Some are new. The thread clears this.
  static constexpr Bits kUnknown = 4;        // No wrapper can tell, so anything may be in flight.
  static constexpr Bits kWindow = 8;         // Other ranks may access this one's memory,
  static constexpr Bits kRemoteWindow = 16;  // and some of them cannot ring.
  // Set by a rank that has stopped announcing its calls because this one stays inside MPI. The
  // thread clears it before a burst, which makes that rank look again.
  static constexpr Bits kTrusted = 32;
  static constexpr Bits kRounds =
      64;  // Some work is collective: the end of one round begins the next.
  static constexpr Bits kReleased = 128;  // Never set: for Gate::arm, the end of the last hold.

  static constexpr Bits kInFlight = kWork | kUnknown;
  static constexpr Bits kWanted = kInFlight | kRemoteWindow | kTrusted;
};

// Where a thread that sleeps on descriptors can be reached (see Sleeper).
struct BellAddress {
  char name[8];
  std::uint32_t length;  // Of the whole socket address.
  std::uint32_t secret;
};

struct Bell {
  enum class Sleep : std::uint8_t { awake, on_futex, on_socket };

  // Written by the program around every MPI call (see Gate for the ordering).
  alignas(kNoFalseSharing) std::atomic<std::uint64_t> activity;
  std::atomic<Demand::Bits> demand;

  // The futex that the thread sleeps on; anyone adds one.
  alignas(kNoFalseSharing) std::atomic<std::uint32_t> rings;
  // Other ranks that are inside a call which waits for this rank, and how many ever were.
  std::atomic<std::uint32_t> waiters, arrivals;
  // Set by the thread, and reset by whoever wakes it. Sequentially consistent with `rings`: either
  // the ringer sees this, or the thread sees the ring.
  std::atomic<Sleep> sleep;
  BellAddress address;  // Written once, before the first Sleep::on_socket.

  // Reasons why the thread may not poll, such as being stopped; written by the program (see Gate).
  alignas(kNoFalseSharing) std::atomic<std::uint32_t> holds;
  // Written by the thread: odd during a burst of polls; and when the last one ended. Other ranks
  // learn from these whether their calls depend on it.
  std::atomic<std::uint32_t> bursts;
  std::atomic<Clock::rep> burst_end;

  void ring();

  // For another rank, before it reads `activity` or `holds`. Then either it sees this rank outside
  // MPI and rings, or this rank sees it on leaving (Gate::leave, Gate::release).
  void announce() {
    waiters.fetch_add(1);
    arrivals.fetch_add(1);
  }
  void withdraw() { waiters.fetch_sub(1, std::memory_order_relaxed); }

  [[nodiscard]] bool has(Demand::Bits bits) const { return (demand.load() & bits) != 0; }
  void raise(Demand::Bits bits) {
    if ((demand.load() & bits) != bits) demand.fetch_or(bits);
  }
  void lower(Demand::Bits bits) {
    if (has(bits)) demand.fetch_and(~bits);
  }
};

}  // namespace overlap::progress
