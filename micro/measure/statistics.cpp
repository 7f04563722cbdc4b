#include "micro/measure/statistics.hpp"

#include <algorithm>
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

}  // namespace overlap::micro
