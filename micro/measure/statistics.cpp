#include "micro/measure/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace overlap::micro {

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double count = std::ceil(fraction * static_cast<double>(values.size()) - 1e-9);
  return values[std::clamp<std::size_t>(static_cast<std::size_t>(count), 1, values.size()) - 1];
}

std::optional<Interval> median_interval(std::vector<double> values) {
  // The number of values below the true median is Binomial(n, 1/2). Find the largest k for which
  // fewer than k has a chance of at most 2.5%; in logarithms, since 2^-n underflows.
  const auto n = static_cast<double>(values.size());
  std::size_t k = 0;
  double log_chance = -n * std::log(2.0);
  for (double tail = std::exp(log_chance); tail <= 0.025; tail += std::exp(log_chance)) {
    const auto below = static_cast<double>(k++);
    log_chance += std::log((n - below) / (below + 1));
  }
  if (k == 0) return std::nullopt;
  std::ranges::sort(values);
  return Interval{values[k - 1], values[values.size() - k]};
}

std::optional<double> overlap_percent(double comm, double compute, double total) {
  const double shorter = std::min(comm, compute);
  if (shorter <= 0) return std::nullopt;
  return 100 * (comm + compute - total) / shorter;
}

Estimate estimate(const std::vector<double>& values) {
  return {median(values), median_interval(values)};
}

// Each median in turn goes to the ends of its interval, and the changes that this makes in either
// direction add in quadrature. That keeps the skew of timings, and the kink where comm is compute.
std::optional<Interval> overlap_interval(const Estimate& comm, const Estimate& compute,
                                         const Estimate& total) {
  const auto centre = overlap_percent(comm.value, compute.value, total.value);
  const std::array intervals{comm.interval, compute.interval, total.interval};
  double below = 0;
  double above = 0;
  for (std::size_t i = 0; i < intervals.size(); ++i) {
    const std::optional<Interval>& interval = intervals[i];
    if (!centre || !interval || interval->low <= 0) return std::nullopt;
    const auto change = [&](double end) {
      std::array values{comm.value, compute.value, total.value};
      values[i] = end;
      return *overlap_percent(values[0], values[1], values[2]) - *centre;
    };
    const auto [least, most] = std::minmax({0.0, change(interval->low), change(interval->high)});
    below = std::hypot(below, least);
    above = std::hypot(above, most);
  }
  return Interval{*centre - below, *centre + above};
}

}  // namespace overlap::micro
