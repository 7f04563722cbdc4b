// Learns whether one kind of call depends on its target. That varies with the MPI, the transport,
// the window and the size, and a ring for a call that does not only takes time from both ranks.
#pragma once

#include <algorithm>

namespace overlap::preload {

class Predictor {
 public:
  // It begins by ringing: a call that is not rung for in error waits for the target's timer.
  [[nodiscard]] bool expected() const { return rings_ > 0; }
  // Enough calls have waited for the target that a short wait for its return costs nothing.
  [[nodiscard]] bool proven() const { return proofs_ >= kEvidence; }
  // Reading the clock would double the time of the fastest calls, so only some are timed.
  [[nodiscard]] bool under_test() const { return tests_ > 0; }

  // After a call that rang.

  void target_ran() {
    alone_in_a_row_ = 0;
    proofs_ = std::min(proofs_ + 1, kEvidence);
    if (--rings_ <= 0) tests_ = kTests;
  }
  void finished_alone() {
    proofs_ = 0;
    if (++alone_in_a_row_ >= kEvidence) rings_ = 0;
  }

  // After a call that did not.

  // The target's thread ran during an untimed call, which may be chance.
  void suspect() { tests_ = kTests; }
  void tested(bool stalled) {
    --tests_;
    if (!stalled) {
      grant_ = std::max(grant_ / 2, kFewestRings);
      return;
    }
    alone_in_a_row_ = 0;
    rings_ = grant_;
    grant_ = std::min(grant_ * 8, kMostRings);
  }

 private:
  static constexpr int kEvidence = 3;
  static constexpr int kTests = 8;
  // A long copy looks like a wait when the thread wakes during it, so ringing stops after a number
  // of calls, to test again. Each test that ends in a stall costs one nap and raises that number.
  static constexpr int kFewestRings = 8;
  static constexpr int kMostRings = 1 << 20;

  int rings_ = kMostRings;
  int grant_ = kMostRings;
  int tests_ = kTests;
  int proofs_ = 0;
  int alone_in_a_row_ = 0;
};

}  // namespace overlap::preload
