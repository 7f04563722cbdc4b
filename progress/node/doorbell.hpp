// The waiting rank's side of the doorbell. A thread that is blocked in MPI, or in a loop of tests,
// rings any rank of its node that stays out of MPI. It need not know what is in flight: it lends
// its own idle core for the answer, so a needless ring costs only time that it was spending in
// waiting.
#pragma once

#include <span>

#include "progress/node/bell.hpp"

namespace overlap::progress {

// Another rank on this node.
struct Peer {
  [[nodiscard]] const Caller& caller() const {
    return bell->callers[bell->busiest.load(kRelaxed) % bell->callers.size()];
  }

  Bell* bell = nullptr;
  int rank = 0;                            // In MPI_COMM_WORLD.
  std::atomic<bool> refuses_loans{false};  // The kernel does, as for another cpuset. A hint.
};

// One thread's waits. A wait is a blocking call, or a series of tests that have found nothing.
class Waiter {
 public:
  // A loan costs a waiting rank about twice this long, in which it cannot see its own wait end.
  static constexpr Duration kPatience = 4us;
  // Patience doubles after each wait that its rings did not end, so that a peer which is only late,
  // as in an ordinary loop, is soon left alone. It stops here, and gaps between rings at four times
  // this, since they also delay the next wait that a ring would end.
  static constexpr Duration kMostPatience = 64us;
  // A ring is dear if it takes time that somebody could use: the peer's, because the thread cannot
  // be moved, or our own, between two tests. Such rings thin out until they take under 1%.
  static constexpr Duration kMostWhenDear = 4ms;
  // Ranks that no recent call has named are looked at in turn, so many in each round.
  static constexpr std::size_t kOthersPerRound = 4;

  // Notes that the thread is in this call. Returns whether it is time for look().
  bool is_due(Call call, Time now);
  // Rings one absent rank at most. Returns it if it has no thread that could answer. Without
  // `may_lend`, the core is not idle: the program spins on it while our thread looks for it.
  Peer* look(std::span<Peer* const> named, std::span<Peer> all, Time now, bool may_lend);
  // The wait is over. Returns whether a ring ended it.
  bool end();

  [[nodiscard]] bool has_begun() const { return begin_ != Time{}; }
  [[nodiscard]] bool is_blocked(Time now) const { return begin_ != now || rung_ != nullptr; }
  [[nodiscard]] Call call() const { return call_; }
  [[nodiscard]] Time begin() const { return begin_; }
  [[nodiscard]] Time next_look() const { return next_look_; }

 private:
  Peer* next_absent(std::span<Peer* const> named, std::span<Peer> all, Time now);
  bool ring(Peer& peer, Time now, bool may_lend);
  [[nodiscard]] bool was_answered_with_work() const;
  [[nodiscard]] Duration gap(Time now) const;
  Duration& patience() { return patience_[static_cast<std::size_t>(call_.role())]; }

  std::array<Duration, kRoles> patience_{};  // Beyond kPatience.
  std::size_t turn_ = 0;                     // Among all peers.

  Peer* guest_ = nullptr;   // Its thread was the last to have this core.
  Peer* helped_ = nullptr;  // Its thread ended the last wait.
  Time own_loan_{};         // When its last ended.

  // The present wait.
  Call call_{};
  Time begin_{}, last_work_{}, next_look_{};
  std::size_t in_round_ = 0;
  int rings_since_work_ = 0;
  bool is_dear_ = false, was_long_ = false;
  bool was_first_named_ = false;  // The latest look has rung the rank that was named last.
  // Its last ring, and how things stood before that.
  Peer* rung_ = nullptr;
  Call rung_in_{}, peers_call_{};
  std::uint32_t peers_work_ = 0;
};

}  // namespace overlap::progress
