// The operations of each program. A family is a table with one record for each operation, and a
// function that turns the chosen records into cases, in the order to run. It may throw UsageError.
#pragma once

#include <algorithm>

#include "micro/ops/case.hpp"
#include "micro/ops/epoch.hpp"

namespace overlap::micro {

std::vector<std::string> rma_names();
std::vector<Case> plan_rma(const Options& options, const Job& job);

std::vector<std::string> pt2pt_names();
std::vector<Case> plan_pt2pt(const Options& options, const Job& job);
// Whether all the chosen ones give latency or bandwidth.
bool pt2pt_is_plain(const Options& options);

std::vector<std::string> collective_names();
std::vector<Case> plan_collectives(const Options& options, const Job& job);

std::vector<Case> plan_copies(const Options& options, const Job& job);

// The ways of waiting for another rank, which are made of the families above.
std::vector<std::string> wait_names();
std::vector<Case> plan_waits(const Options& options, const Job& job);
// For those: one operation, at the first size and window of `options`.
Case named_rma_case(const std::string& name, const Options& options, const Job& job, Ending ending);
Case named_collective_case(const std::string& name, const Options& options, const Job& job);

template <class Record>
const Record& record_named(const std::vector<Record>& table, const std::string& name) {
  return table.at(std::ranges::find(table, name, &Record::name) - table.begin());
}

template <class Record>
std::vector<std::string> names_of(const std::vector<Record>& table) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const Record& record : table) names.push_back(record.name);
  return names;
}

}  // namespace overlap::micro
