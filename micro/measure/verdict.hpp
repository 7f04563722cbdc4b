// Plain sentences on what a case's rows show. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// The rows whose compute is nearest to the communication time, where overlap shows best.
std::vector<Row> headline_rows(const std::vector<Row>& rows);
// A sentence for each of those.
std::vector<std::string> sweep_verdict(const std::vector<Row>& rows);
std::vector<std::string> passive_verdict(const std::vector<Row>& rows);
// Whether a row's latency is most of the compute beside which it was taken.
bool waits_out_compute(const Row& row);
// Of all cases of overlap_waits together, a sentence or two for each mode. Empty for other runs.
std::vector<std::string> waits_verdict(const Results& results);

// The row whose overlap is most surely below zero, a headline one if possible; null if no loss is
// worth a line.
const Row* worst_loss(const std::vector<Row>& rows);
// Where the time of such a row went.
std::string explain_loss(const Row& row);

}  // namespace overlap::micro
