// Adds up how long work that had reached this rank lay there while the rank was outside MPI.
#pragma once

#include <atomic>

#include "progress/thread/futex.hpp"

namespace overlap::progress {

// Plain sums, so relaxed. The gate orders a mark before the call that ends it.
class Unserved {
 public:
  // For a thread that only observes: work lies there from now on, or does so no longer.
  void mark(Clock::time_point now) {
    if (!marked()) since_.store(now, std::memory_order_relaxed);
  }
  void unmark() { since_.store(kNever, std::memory_order_relaxed); }
  [[nodiscard]] bool marked() const { return since_.load(std::memory_order_relaxed) != kNever; }
  // For the program, when it has entered MPI.
  void settle(Clock::time_point now) {
    if (!marked()) return;
    const auto since = since_.exchange(kNever, std::memory_order_relaxed);
    if (since < now) add(now - since);
  }

  void add(Duration time) { total_.fetch_add(time.count(), std::memory_order_relaxed); }
  [[nodiscard]] Duration total() const { return Duration{total_.load(std::memory_order_relaxed)}; }

 private:
  std::atomic<Clock::time_point> since_{kNever};
  std::atomic<Duration::rep> total_{0};
};

}  // namespace overlap::progress
