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

}  // namespace overlap::micro
