// What a rank shows to the others on its node, in shared memory, so that they can tell whether it
// keeps them waiting, and wake its thread if so. All zeros is a valid start.
#pragma once

#include <atomic>
#include <cstdint>

#include "progress/thread/futex.hpp"

namespace overlap::progress {

// Two cache lines, because adjacent lines are prefetched in pairs.
inline constexpr std::size_t kNoFalseSharing = 128;

// The bits of Bell::demand: why the thread may be needed.
struct Demand {
  using Bits = std::uint32_t;
  static constexpr Bits kRequests = 1;  // Nonblocking operations are outstanding.
  static constexpr Bits kRemote = 2;    // Work may arrive for which nobody can ring.
  static constexpr Bits kWindow = 4;    // Other ranks may access this one's memory.
  static constexpr Bits kRounds = 8;    // A request names no one rank, and may be a collective's.
  static constexpr Bits kStart = 16;    // Never set there: for Sleep::wake_on, a progress_start.
};

// The abstract address of the socket on which a thread sleeps.
struct BellAddress {
  char name[8];
  std::uint32_t length;  // Of the whole socket address.
  std::uint32_t secret;
};

// For a counter with one writer at a time, which needs no locked instruction.
template <class T>
[[gnu::always_inline]] inline void bump(std::atomic<T>& counter, T step = 1) {
  counter.store(counter.load(std::memory_order_relaxed) + step, std::memory_order_release);
}

struct Bell {
  // `calls` counts the program's threads that are inside MPI, and above that the calls that ended.
  static constexpr std::uint64_t kInside = 1, kEnded = 1 << 16;
  static bool inside(std::uint64_t calls) { return calls % kEnded != 0; }

  // Written by the program. Gate gives the ordering of the first two; the others are hints.
  alignas(kNoFalseSharing) std::atomic<std::uint64_t> calls;
  std::atomic<std::uint32_t> holds;  // Reasons why the thread may not poll, such as being stopped.
  std::atomic<std::uint32_t> turns;  // Of MPI's progress engine, on the program's threads.
  std::atomic<Demand::Bits> demand;

  // Written by ranks that wait for this one: how often one found it outside MPI, and for how many
  // one-sided calls. Sequentially consistent with `asleep`: the thread sees a knock, or is rung.
  alignas(kNoFalseSharing) std::atomic<std::uint32_t> knocks, accesses;
  // Set by the thread while a ring is welcome. Whoever resets it sends the ring.
  std::atomic<bool> asleep;
  // While a rank is in the ring's system call, which may outlast the wake-up: its CPU plus one.
  std::atomic<int> rung_from;
  std::atomic<bool> stays_away;  // The thread's hint, from Policy::stays_away().
  BellAddress address;           // Written once, before `asleep` is first set.

  // For the report: how long work waited here, and the end of the last stretch that was counted.
  alignas(kNoFalseSharing) std::atomic<Duration::rep> unserved, unserved_until;

  // From any process of the job. Returns whether it was sent.
  bool ring() const;  // NOLINT(modernize-use-nodiscard): a full socket wakes the thread anyway.
  // Several ranks may report the same stretch; it counts once.
  void add_unserved(Clock::time_point begin, Clock::time_point end);
};

// This process's socket, which sends rings and receives its own. Throws std::system_error.
int open_bell_socket(BellAddress& address);
// False once the program has closed it. Its number may then be one of the program's own files.
bool bell_socket_is_open();

}  // namespace overlap::progress
