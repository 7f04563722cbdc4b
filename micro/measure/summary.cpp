#include "micro/measure/summary.hpp"

#include <algorithm>

namespace overlap::micro {
namespace {

const Series* baseline(const std::vector<Series>& all, const std::string& kind,
                       std::optional<Amount> amount) {
  for (const Series& series : all) {
    if (series.kind == kind && series.amount == amount && !series.time_us.empty()) return &series;
  }
  return nullptr;
}

// A row with no compute has no baseline.
Estimate at_least(const Series* measured, double least_us) {
  if (measured == nullptr) return {least_us, Interval{least_us, least_us}};
  std::vector<double> time_us = measured->time_us;
  for (double& each : time_us) each = std::max(each, least_us);
  return estimate(time_us);
}

}  // namespace

Row summarise_times(const Series& series) {
  Row row{.mode = series.mode,
          .total_us = median(series.time_us),
          .total_ci_us = median_interval(series.time_us),
          .samples = series.time_us.size(),
          .late_samples = series.late};
  // Means, since a thread that wakes in one sample of three has a median cost of nothing.
  if (!series.thread_cpu_us.empty()) {
    row.thread_cpu_us = mean(series.thread_cpu_us);
    row.wakeups = mean(series.wakeups);
  }
  return row;
}

std::vector<Row> summarise_sweep(const std::vector<Series>& series,
                                 const std::map<Mode, std::string>& placements,
                                 const std::map<Amount, double>& least_compute_us) {
  const Series* alone = baseline(series, "comm", std::nullopt);
  if (alone == nullptr) return {};
  const Estimate comm = estimate(alone->time_us);
  const double post_alone_us = median(alone->post_us);
  const double wait_alone_us = median(alone->wait_us);
  std::vector<Row> rows;
  for (const Series& cell : series) {
    if (cell.kind != "total" || cell.time_us.empty()) continue;
    const Series* measured = baseline(series, "compute", cell.amount);
    const bool bounded = least_compute_us.contains(*cell.amount);
    if (measured == nullptr && cell.amount->value > 0) continue;
    const Estimate compute = at_least(measured, bounded ? least_compute_us.at(*cell.amount) : 0);
    Row row = summarise_times(cell);
    row.amount = cell.amount;
    if (placements.contains(cell.mode)) row.placement = placements.at(cell.mode);
    row.comm_us = comm.value;
    row.compute_us = compute.value;
    row.overlap_pct = overlap_percent(comm.value, compute.value, *row.total_us);
    row.overlap_ci_pct = overlap_interval(comm, compute, {*row.total_us, row.total_ci_us});
    row.post_us = median(cell.post_us);
    row.wait_us = median(cell.wait_us);
    row.post_alone_us = post_alone_us;
    row.wait_alone_us = wait_alone_us;
    if (measured != nullptr && compute.value > 0) {
      row.slowdown = median(cell.compute_phase_us) / median(measured->time_us);
    }
    rows.push_back(row);
  }
  return rows;
}

}  // namespace overlap::micro
