#include "micro/measure/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace overlap::micro {
namespace {

// A percentage that is less certain than this cannot tell a quarter hidden from three quarters. A
// sure loss is worth showing with three times that, and a large one in proportion.
constexpr double kWidestIntervalPoints = 50;
// No more than all can be hidden, so beyond some noise a baseline was disturbed.
constexpr double kMostOverlapPct = 110;
// A loss of many times the shorter part is a stall, and its percentage says only how short that is.
constexpr double kLeastOverlapPct = -1000;

}  // namespace

bool shows_overlap(const Row& row) {
  if (!row.overlap_pct || row.oversubscribed || *row.overlap_pct > kMostOverlapPct ||
      *row.overlap_pct < kLeastOverlapPct ||
      std::min(*row.comm_us, *row.compute_us) < kShortestSoundUs) {
    return false;
  }
  const Interval interval = row.overlap_ci_pct.value_or(Interval{0, 0});
  const double width = interval.high - interval.low;
  if (width <= kWidestIntervalPoints) return true;
  return interval.high < 0 && width <= std::max(3 * kWidestIntervalPoints, -*row.overlap_pct / 2);
}

std::string overlap_legend() {
  return fmt::format(
      "No overlap is given where a part is under {} us, or the figure is mostly noise.",
      kShortestSoundUs);
}

}  // namespace overlap::micro
