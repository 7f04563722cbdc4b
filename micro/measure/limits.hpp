// Which overlap percentages mean something. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// Below this, the clock reads in a sample and a cache miss or two are a visible part of it.
inline constexpr double kShortestSoundUs = 10;

// Whether a table and its verdict give this row's percentage. CSV and JSON always do. The tools ask
// the same of merged launches, in results/limits.py; tests/support/shown_overlaps.csv binds both.
bool shows_overlap(const Row& row);
// For a table in which some are left out.
std::string overlap_legend();

}  // namespace overlap::micro
