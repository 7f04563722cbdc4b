// Counts this rank's outstanding work, and tells the thread whether there is any.
#pragma once

#include "progress/thread/gate.hpp"

namespace overlap::preload {

class Workload {
 public:
  explicit Workload(progress::Gate& gate) : gate_{gate} {}

  void add() {
    if (count_++ == 0) gate_.bell().raise(Demand::kWork);
  }
  void remove() {
    if (--count_ == 0) gate_.bell().lower(Demand::kWork | Demand::kPosted);
  }
  // The new work is worth waking the thread for, when the program leaves MPI.
  void post() { gate_.bell().raise(Demand::kPosted); }
  [[nodiscard]] progress::Gate& gate() const { return gate_; }

 private:
  using Demand = progress::Demand;

  progress::Gate& gate_;
  long count_ = 0;
};

}  // namespace overlap::preload
