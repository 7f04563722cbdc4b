#pragma once

#include <string>

#include "micro/harness/job.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

std::string results_csv(const Results& results, const Job& job);
std::string samples_csv(const Results& results, const Job& job);

}  // namespace overlap::micro
