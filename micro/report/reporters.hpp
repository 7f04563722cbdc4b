// The forms in which results are printed and saved. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

using Reporter = std::string(const Results& results, const Job& job);

Reporter results_csv, samples_csv, ranks_csv, meta_json;
// The metadata and the rows together.
Reporter results_json;

// For each overlap sweep, an aligned table of compute against mode, with its verdict under it.
// Sweeps over many sizes, and plain figures, get one table with a line for each size.
Reporter sweep_table;
// For each case, a line for each mode: the origin's latency beside the target's slowdown.
Reporter passive_table;
// A line for each way of waiting, with its time in each mode and whether it needed the partner.
Reporter waits_table;
// Bandwidth from each source to each destination: a matrix for each size, executor and direction.
Reporter matrix_table;
// The layout of McKernel's uti test, for one sweep. A mode that was not measured is left empty.
Reporter uti_table;

}  // namespace overlap::micro
