#pragma once

#include <string>

#include "micro/harness/job.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

std::string meta_json(const Results& results, const Job& job);
// The metadata and the rows together.
std::string results_json(const Results& results, const Job& job);

}  // namespace overlap::micro
