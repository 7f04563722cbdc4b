#pragma once

#include <string>

#include "micro/harness/job.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

// For each overlap sweep, an aligned table of compute against mode, with its verdict under it.
// Sweeps over many sizes, and plain figures, get one table with a line for each size.
std::string sweep_table(const Results& results, const Job& job);

}  // namespace overlap::micro
