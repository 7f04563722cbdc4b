// Whether a thread that was given a CPU of its own still has it to itself, and so may spin.
#pragma once

#include "progress/base/futex.hpp"

namespace overlap::progress {

enum class Spin {
  never,
  while_cpu_is_free,  // It sleeps for a while whenever another thread turns out to use its CPU.
  always,
};

class Spinner {
 public:
  // A thread that got under three quarters of its CPU in a spell this long shares it with the
  // program, and sleeps instead: at first for 64 spells, and then for twice as long each time.
  static constexpr Duration kSpell = 10ms;

  // From any thread.
  void set(Spin spin) { spin_.store(spin, kRelaxed); }
  [[nodiscard]] bool spins() const { return spin_.load() != Spin::never && !stepped_back(); }
  [[nodiscard]] bool stepped_back() const {
    return spin_.load() == Spin::while_cpu_is_free && Clock::now() < no_spin_until_.load();
  }

  // From the thread that spins.
  void begin() { spell_ = {}; }
  bool may_go_on(Time now);

 private:
  struct {
    Time since;
    Duration cpu_time;
    long preemptions;
  } spell_{};
  Duration step_back_{};
  // Hints.
  std::atomic<Spin> spin_{Spin::never};
  std::atomic<Time> no_spin_until_{};
};

}  // namespace overlap::progress
