#pragma once

#include <string>

#include "micro/harness/job.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

// For each case, an aligned table of compute against mode, with its verdict under it.
std::string sweep_table(const Results& results, const Job& job);

}  // namespace overlap::micro
