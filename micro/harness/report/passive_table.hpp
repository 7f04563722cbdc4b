#pragma once

#include <string>

#include "micro/harness/job.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

// For each case, a line for each mode: the origin's latency beside the target's slowdown.
std::string passive_table(const Results& results, const Job& job);

}  // namespace overlap::micro
