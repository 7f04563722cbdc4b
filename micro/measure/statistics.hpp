#pragma once

#include <optional>
#include <vector>

namespace overlap::micro {

struct Interval {
  double low;
  double high;
};

// These need at least one value.
double median(std::vector<double> values);
double mean(const std::vector<double>& values);
// The smallest value that at least this fraction of the values do not exceed.
double quantile(std::vector<double> values, double fraction);

// A distribution-free 95% interval for the median, between two order statistics. Fewer than six
// values have none.
std::optional<Interval> median_interval(std::vector<double> values);

// How much of the shorter of communication and compute was hidden. Not clamped.
std::optional<double> overlap_percent(double comm, double compute, double total);

// A median, and its interval if it has one.
struct Estimate {
  double value;
  std::optional<Interval> interval;
};
Estimate estimate(const std::vector<double>& values);
// The 95% interval of overlap_percent, from the intervals of three independent medians.
std::optional<Interval> overlap_interval(const Estimate& comm, const Estimate& compute,
                                         const Estimate& total);

}  // namespace overlap::micro
