#pragma once

#include <string>

#include "micro/harness/job.hpp"
#include "micro/harness/results.hpp"

namespace overlap::micro {

// The layout of McKernel's uti test, for one sweep. A mode that was not measured is left empty.
std::string uti_table(const Results& results, const Job& job);

}  // namespace overlap::micro
