// When a case has had enough rounds, each of which samples every cell once. Pure.
#pragma once

#include <algorithm>
#include <optional>

namespace overlap::micro {

class RoundPlan {
 public:
  // Without -i: enough rounds for a tight interval, and more for as long as they are quick, since
  // short samples are the noisy ones.
  static constexpr long kLeastRounds = 15;
  static constexpr long kMostRounds = 201;
  static constexpr double kQuickCaseS = 2;
  // What all of a run's cases together may spend on such extra rounds.
  static constexpr double kQuickRunS = 10;

  // `budget_used` is the fraction of the case's time that went before the first round.
  RoundPlan(std::optional<long> asked, double budget_used, std::size_t cases = 1)
      : asked_{asked},
        before_{budget_used},
        quick_s_{std::min(kQuickCaseS, kQuickRunS / static_cast<double>(cases))} {}

  [[nodiscard]] long wanted() const { return asked_.value_or(kLeastRounds); }

  // The first round always runs: the budget costs samples, never rows.
  [[nodiscard]] bool another(long done, double case_seconds, double budget_used) const {
    if (done == 0) return true;
    const double next = (budget_used - before_) / static_cast<double>(done);
    if (budget_used + next > 1) return false;
    return done < wanted() || (!asked_ && done < kMostRounds && case_seconds < quick_s_);
  }

  [[nodiscard]] double fraction_done(double rounds, double case_seconds) const {
    const double of_wanted = rounds / static_cast<double>(wanted());
    if (asked_) return of_wanted;
    return std::min(of_wanted, std::max(rounds / kMostRounds, case_seconds / quick_s_));
  }

 private:
  std::optional<long> asked_;
  double before_;
  double quick_s_;
};

}  // namespace overlap::micro
