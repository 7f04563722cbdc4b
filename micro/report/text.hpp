#pragma once

#include <string>

#include "micro/measure/results.hpp"
#include "support/table.hpp"

namespace overlap::micro {

using support::align;
using support::Grid;

// About four significant digits, and never an exponent; "-" for no value.
std::string format_figure(std::optional<double> value);

// Half of a row's interval, as a percentage of its total; "-" if it has none.
std::string format_spread(const Row& row);
// "progress (shared)"
std::string format_mode(const Row& row);

// The top of a table: the benchmark, the MPI, the ranks and the link, and then what this set-up
// cannot show.
std::string heading(const Results& results, const Job& job);

}  // namespace overlap::micro
