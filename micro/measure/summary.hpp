// From the raw samples of a case to its rows. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// The median of these times as `total_us`, with its interval, their number and their mean cost.
Row summarise_times(const Series& series);

// A row for each `total` series that has samples and both of its baselines. `least_compute_us`, by
// amount, stands in for a compute baseline that is shorter.
std::vector<Row> summarise_sweep(const std::vector<Series>& series,
                                 const std::map<Mode, std::string>& placements,
                                 const std::map<Amount, double>& least_compute_us = {});

}  // namespace overlap::micro
