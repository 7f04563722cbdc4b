#include "micro/measure/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iterator>

namespace overlap::micro {
namespace {

// A smaller change is not worth a claim, however narrow the intervals.
constexpr double kNotableRatio = 1.03;
// From here on, an MPI counts as overlapping by itself.
constexpr double kOwnOverlapPct = 50;
// A median latency of over this much of the target's compute, in the same phases, means that it
// was not served meanwhile.
constexpr double kStalledFraction = 0.5;

std::optional<double> baseline(const std::vector<Series>& all, const std::string& kind,
                               std::optional<int> compute_pct) {
  for (const Series& series : all) {
    if (series.kind != kind || series.compute_pct != compute_pct) continue;
    if (!series.time_us.empty()) return median(series.time_us);
  }
  return std::nullopt;
}

std::string against_none(const Row& row, const Row& none) {
  if (!row.total_ci_us || !none.total_ci_us) return "; too few samples to compare it with none";
  const double speedup = *none.total_us / *row.total_us;
  if (row.total_ci_us->high < none.total_ci_us->low && speedup > kNotableRatio) {
    return fmt::format(", and is {:.2f}x faster than none", speedup);
  }
  if (row.total_ci_us->low > none.total_ci_us->high && 1 / speedup > kNotableRatio) {
    return fmt::format(", and is {:.2f}x slower than none", 1 / speedup);
  }
  return ": no clear difference from none";
}

}  // namespace

Row summarise_times(const std::vector<double>& time_us) {
  return {.total_us = median(time_us),
          .total_ci_us = median_interval(time_us),
          .samples = time_us.size()};
}

std::vector<Row> summarise_sweep(const std::vector<Series>& series,
                                 const std::map<Mode, std::string>& placements,
                                 const std::map<int, double>& least_compute_us) {
  const std::optional<double> comm_us = baseline(series, "comm", std::nullopt);
  std::vector<Row> rows;
  for (const Series& cell : series) {
    if (cell.kind != "total" || cell.time_us.empty()) continue;
    const std::optional<double> measured_us =
        cell.compute_pct == 0 ? 0.0 : baseline(series, "compute", cell.compute_pct);
    std::optional<double> compute_us = measured_us;
    if (const auto least = least_compute_us.find(*cell.compute_pct);
        least != least_compute_us.end()) {
      compute_us = std::max(measured_us.value_or(0), least->second);
    }
    if (!comm_us || !compute_us) continue;
    Row row = summarise_times(cell.time_us);
    row.compute_pct = cell.compute_pct;
    row.mode = cell.mode;
    if (placements.contains(cell.mode)) row.placement = placements.at(cell.mode);
    row.comm_us = comm_us;
    row.compute_us = compute_us;
    row.overlap_pct = overlap_percent(*comm_us, *compute_us, *row.total_us);
    if (*compute_us > 0)
      row.slowdown = median(cell.compute_phase_us) / measured_us.value_or(*compute_us);
    rows.push_back(row);
  }
  return rows;
}

std::vector<Row> headline_rows(const std::vector<Row>& rows) {
  std::optional<int> nearest;
  for (const Row& row : rows) {
    if (!row.overlap_pct) continue;
    if (!nearest || std::abs(*row.compute_pct - 100) < std::abs(*nearest - 100)) {
      nearest = row.compute_pct;
    }
  }
  std::vector<Row> chosen;
  std::ranges::copy_if(rows, std::back_inserter(chosen),
                       [&](const Row& row) { return nearest && row.compute_pct == nearest; });
  return chosen;
}

std::vector<std::string> sweep_verdict(const std::vector<Row>& rows) {
  const std::vector<Row> headline = headline_rows(rows);
  const auto none = std::ranges::find(headline, Mode::none, &Row::mode);
  std::vector<std::string> verdict;
  for (const Row& row : headline) {
    std::string sentence = fmt::format("At {}% compute, {} overlaps {}%", *row.compute_pct,
                                       name_of(row.mode), std::lround(*row.overlap_pct));
    if (row.mode == Mode::none && *row.overlap_pct >= kOwnOverlapPct) {
      sentence += ": here the MPI needs no thread for that";
    } else if (row.mode != Mode::none && none != headline.end()) {
      sentence += against_none(row, *none);
    }
    verdict.push_back(sentence + ".");
  }
  return verdict;
}

std::vector<std::string> passive_verdict(const std::vector<Row>& rows) {
  std::vector<std::string> verdict;
  for (const Row& row : rows) {
    if (*row.latency_us > kStalledFraction * *row.total_us) {
      verdict.push_back(fmt::format("With {}, the origin waits until the target has computed.",
                                    name_of(row.mode)));
    } else if (row.mode == Mode::none) {
      verdict.emplace_back("With none, the origin is served: here the MPI needs no thread.");
    } else {
      verdict.push_back(fmt::format(
          "With {}, the origin waits {:.0f} us on average, and the target's compute takes {:.2f}x.",
          name_of(row.mode), *row.latency_mean_us, *row.slowdown));
    }
  }
  return verdict;
}

}  // namespace overlap::micro
