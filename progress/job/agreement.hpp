// Lets a file's ranks agree on each of its nonblocking collective accesses in turn, without waiting
// for each other. An access is agreed once all ranks' offers stand at the same moment, and stays
// so. It lives in memory that they share; all zeros is a valid start.
#pragma once

#include <atomic>
#include <cstdint>

namespace overlap::progress {

class Agreement {
 public:
  using Access = std::uint32_t;  // Counts from 1.

  // All who take part do this before the first offer.
  void join() { members_.fetch_add(1); }
  [[nodiscard]] int members() const { return members_.load(); }

  [[nodiscard]] bool agreed(Access access) const { return state_.load().agreed >= access; }
  [[nodiscard]] bool refused() const { return state_.load().refused != 0; }

  // Returns whether the offer now stands. It cannot before the previous access is agreed.
  bool offer(Access access) {
    return change([&](State& state) {
      if (state.refused != 0 || state.agreed + 1 != access) return false;
      if (++state.offers == members()) state = {access, 0, 0};
      return true;
    });
  }
  // For an offer that stands. Returns false if it is too late.
  bool withdraw(Access access) {
    return change([&](State& state) {
      --state.offers;
      return state.agreed < access;
    });
  }
  // No further access will be agreed.
  void refuse() {
    change([](State& state) {
      state.refused = 1;
      return true;
    });
  }

 private:
  struct State {
    Access agreed;
    std::uint16_t offers, refused;
  };
  static_assert(std::atomic<State>::is_always_lock_free);

  // Keeps what `edit` does if it returns true.
  bool change(auto edit) {
    for (State before = state_.load();;) {
      State after = before;
      if (!edit(after)) return false;
      if (state_.compare_exchange_weak(before, after)) return true;
    }
  }

  std::atomic<State> state_;
  std::atomic<int> members_;
};

}  // namespace overlap::progress
