// From the raw samples of a case to its rows. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// The median of these times as `total_us`, with its interval and their number.
Row summarise_times(const std::vector<double>& time_us);

// A row for each `total` series that has samples and both of its baselines. `least_compute_us`, by
// amount, stands in for a compute baseline that is missing or shorter.
std::vector<Row> summarise_sweep(const std::vector<Series>& series,
                                 const std::map<Mode, std::string>& placements,
                                 const std::map<Amount, double>& least_compute_us = {});

}  // namespace overlap::micro
