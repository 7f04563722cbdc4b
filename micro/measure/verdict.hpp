// Plain sentences on what a case's rows show. Pure.
#pragma once

#include "micro/measure/results.hpp"

namespace overlap::micro {

// The rows whose compute is nearest to the communication time, where overlap shows best.
std::vector<Row> headline_rows(const std::vector<Row>& rows);
// A sentence for each of those.
std::vector<std::string> sweep_verdict(const std::vector<Row>& rows);
std::vector<std::string> passive_verdict(const std::vector<Row>& rows);

// The row whose overlap is most surely below zero, a headline one if possible; null if no loss is
// worth a line.
const Row* worst_loss(const std::vector<Row>& rows);
// Where the time of such a row went.
std::string explain_loss(const Row& row);

}  // namespace overlap::micro
