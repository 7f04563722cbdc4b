#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// Why this run showed no overlap, if its set-up is the reason, and a command that can. They come
// before any figure. Pure.
std::vector<std::string> setup_limits(const Results& results, const Job& job);

}  // namespace overlap::micro
