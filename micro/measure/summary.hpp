// From the raw samples of a case to its rows and its verdict. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// The median of these times as `total_us`, with its interval and their number.
Row summarise_times(const std::vector<double>& time_us);

// A row for each `total` series that has samples and both of its baselines. `least_compute_us`, by
// percentage, stands in for a compute baseline that is missing or shorter.
std::vector<Row> summarise_sweep(const std::vector<Series>& series,
                                 const std::map<Mode, std::string>& placements,
                                 const std::map<int, double>& least_compute_us = {});

// The rows of the compute percentage that is nearest to 100, where overlap shows best.
std::vector<Row> headline_rows(const std::vector<Row>& rows);

// A few plain sentences on what those rows show.
std::vector<std::string> sweep_verdict(const std::vector<Row>& rows);
// The same for the rows of overlap_passive.
std::vector<std::string> passive_verdict(const std::vector<Row>& rows);

}  // namespace overlap::micro
