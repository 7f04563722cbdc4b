// Which overlap percentages mean something, and what to say where they do not. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// Whether a table and its verdict give this row's percentage. CSV and JSON always do.
bool shows_overlap(const Row& row);
// For a table in which some are left out.
std::string overlap_legend();

// Why this set-up cannot show overlap, and a command that can. They come before any figure.
std::vector<std::string> setup_limits(const Results& results, const Job& job);

}  // namespace overlap::micro
