// The waiting rank's side of the doorbell. From inside a blocked call, it looks at the ranks of
// this node that it waits for, and wakes the thread of one that has stayed out of MPI. A call that
// ends quickly, or that needs no other rank, never gets that far.
#pragma once

#include <array>

#include "progress/wake/bell.hpp"

namespace overlap::progress {

// What a call needs of another rank.
enum class Need : std::uint8_t {
  message,      // Its half of a transfer, so it can help only if it has requests.
  synchronous,  // The same, but that half may be too small to be tracked.
  one_sided,    // An answer that its program knows nothing of.
};

// Another rank on this node, and what this rank last saw of it.
struct Peer {
  Bell* bell = nullptr;
  std::array<int, 3> requests{};  // This rank's active ones that need it, by Need.
  std::uint32_t seen_turns = 0;
  Clock::time_point seen_at{};  // When `seen_turns` last changed.
  bool was_absent = false;
};

// One thread's wait: a blocking call, or a series of tests that have completed nothing.
class Waiter {
 public:
  // `cost` is what a wake-up takes from a rank, and is the unit of the patiences below.

  // A peer that is only late, as in most steps of an ordinary loop, must not be interrupted.
  static constexpr int kOneSidedPatience = 2;
  // An early message saves only what the peer is late by, and in a loop not even that.
  static constexpr int kMessagePatience = 16;
  // Looks thin out as a wait goes on, since each costs the peer a cache miss, up to this gap.
  static constexpr int kLongestGap = 64;

  void begin() { *this = {}; }
  // Whether it is time for look(), for each rank that the wait depends on.
  bool due(Clock::time_point now, Duration cost);
  void look(Peer& peer, Need need, Duration cost);
  // Without a view of the engine's turns: before the call, and as if it had waited.
  static void knock_unasked(Peer& peer, Need need);

  static inline constinit bool counts_unserved = false;  // Set inside MPI_Init.

 private:
  Clock::time_point begin_{}, last_look_{}, this_look_{};
  bool knocked_ = false;
};

}  // namespace overlap::progress
