// How all ranks begin a sample together: after a barrier, or at one time on a common clock.
#pragma once

#include <array>
#include <optional>

#include "micro/measure/clock_model.hpp"
#include "micro/measure/session.hpp"

namespace overlap::micro {

class StartLine {
 public:
  explicit StartLine(const Session& session);

  // Collective, after Session::agree. Compares the clocks again if that is due.
  void keep_in_step();
  // Collective. Returns at the start; true if this rank has missed it.
  bool wait();
  // The most by which any rank's clock may have been off at a start. Empty with a barrier.
  [[nodiscard]] std::optional<double> error_us() const { return error_us_; }

 private:
  [[nodiscard]] double local_us() const { return microseconds(Clock::now() - epoch_); }
  void compare_clocks();
  [[nodiscard]] ClockFix ask(int parent) const;
  void answer(int child) const;

  const Session& session_;
  const bool by_clock_;
  const Clock::time_point epoch_ = Clock::now();
  ClockModel model_;
  std::optional<double> first_fix_s_;
  double next_fix_s_ = 0;
  std::optional<double> error_us_;
  // How long the latest agreements on a start took to reach the slowest rank, and this one.
  std::array<double, 9> delays_us_{};
  std::size_t starts_ = 0;
  double own_delay_us_ = 0;
};

}  // namespace overlap::micro
