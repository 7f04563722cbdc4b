// Counts this rank's outstanding work, and tells the thread whether there is any.
#pragma once

#include "progress/gate.hpp"

namespace overlap::preload {

class Workload {
 public:
  explicit Workload(progress::Gate& gate) : gate_{gate}, busy_{gate.bell().busy} {}

  void add() {
    if (count_++ == 0) busy_.store(true, std::memory_order_relaxed);
  }
  void remove() {
    if (--count_ == 0) busy_.store(false, std::memory_order_relaxed);
  }
  [[nodiscard]] progress::Gate& gate() const { return gate_; }

 private:
  progress::Gate& gate_;
  std::atomic<bool>& busy_;
  long count_ = 0;
};

}  // namespace overlap::preload
