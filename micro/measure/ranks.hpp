// Each rank's own times, and which ranks are slow. Pure.
#pragma once

#include <span>

#include "micro/measure/results.hpp"

namespace overlap::micro {

// In a job with more ranks than this, a cell keeps only those that tell most.
inline constexpr std::size_t kMostRanksListed = 1024;

// What one rank has to say of a case: its side, and its two medians in each cell. The length is the
// same on every rank.
std::vector<double> own_medians(const CaseResult& result);

// Compares the ranks over all cases of a run. Its memory grows with the ranks, not with the cells.
class RankSurvey {
 public:
  explicit RankSurvey(const Job& job);

  // `gathered` is every rank's own_medians of `result`, in the order of the ranks. Fills `by_rank`.
  void add(CaseResult& result, std::span<const double> gathered);
  // Empty unless some ranks or hosts are clearly slower than the rest.
  [[nodiscard]] std::string sentence() const;

 private:
  struct Standing {
    int cells = 0, slow_cells = 0;
    double slow_log_sum = 0;  // Of its time over the typical rank's, in the slow cells.
  };
  struct Measure {
    double OwnTimes::*time_us;
    double slow_ratio;
    const char* what;
    std::vector<Standing> ranks;
  };

  static void compare(Measure& measure, const std::vector<OwnTimes>& times,
                      const std::vector<int>& peers);
  [[nodiscard]] std::string name(const std::vector<int>& slow) const;

  const Job& job_;
  std::vector<Measure> measures_;
};

}  // namespace overlap::micro
