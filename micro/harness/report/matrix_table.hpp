#pragma once

#include <string>

#include "micro/harness/job.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

// Bandwidth from each source to each destination: a matrix for each size, executor and direction.
std::string matrix_table(const Results& results, const Job& job);

}  // namespace overlap::micro
