// A rank that is blocked has an idle core. It moves the thread of the rank that it waits for to
// that core, rings, sleeps until the thread has answered, and sends it home. The other rank
// computes on.
#pragma once

#include "progress/node/bell.hpp"

namespace overlap::progress {

// The right to move a bell's thread. It expires, since its holder may die or be stopped.
class Lease {
 public:
  // A lender takes its core back after this long, as from a thread that has been stopped. A shorter
  // time would leave the end of a large copy to the rank that computes.
  static constexpr Duration kLongestLoan = 4ms;

  explicit Lease(Bell& bell);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  explicit operator bool() const { return until_ != Time{}; }
  // Fails unless the thread lives, and its id means the same in this process.
  [[nodiscard]] bool move_to(int cpu) const;
  void send_home() const;

 private:
  [[nodiscard]] bool bind(const cpu_set_t& cpus) const;

  Bell& bell_;
  Time until_{};
};

// Makes the calling thread the one that the bell's lenders move, for as long as this lives.
class Lendable {
 public:
  explicit Lendable(Bell& bell);
  ~Lendable();
  Lendable(const Lendable&) = delete;
  Lendable& operator=(const Lendable&) = delete;

 private:
  Bell& bell_;
};

enum class Loan { made, taken, refused };  // `taken`: by another rank, for now.
// Moving costs a third of a loan, so a thread that only its timer can wake is left here, and goes
// home at its next tick.
Loan lend_this_core(Bell& bell, Duration linger);
// Sends it home now, unless another rank has it.
void send_home(Bell& bell);

// The same, from the thread itself.
void go_home(Bell& bell);
// For a thread on loan that finds that it waits for its lender, as in Open MPI's `osc pt2pt`, whose
// poll can block on the accumulate lock: both would otherwise spin on one core.
void end_loan_early(Bell& bell);

}  // namespace overlap::progress
