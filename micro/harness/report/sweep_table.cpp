#include "micro/harness/report/sweep_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "micro/harness/report/text.hpp"

namespace overlap::micro {
namespace {

std::string spread_of(const Row& row) {
  if (!row.total_ci_us) return "-";
  const double half = (row.total_ci_us->high - row.total_ci_us->low) / 2;
  return fmt::format("{:.0f}%", 100 * half / *row.total_us);
}

std::string one_sweep(const CaseResult& sweep) {
  std::map<Mode, std::string> placements;
  for (const Row& row : sweep.rows) placements[row.mode] = row.placement;

  std::vector<std::string> header{"compute", "alone"};
  std::map<std::size_t, std::string> titles;
  std::map<Mode, std::size_t> first_column;
  for (const auto& [mode, placement] : placements) {
    first_column[mode] = header.size();
    titles[header.size()] = name_of(mode) + (placement.empty() ? "" : " (" + placement + ")");
    header.insert(header.end(), {"total", "+/-", "overlap"});
  }

  Grid grid{header};
  for (const Row& row : sweep.rows) {
    const std::string percent = fmt::format("{}%", *row.compute_pct);
    if (grid.back().front() != percent) grid.emplace_back(header.size(), "-");
    std::vector<std::string>& line = grid.back();
    const std::size_t column = first_column[row.mode];
    line[0] = percent;
    line[1] = format_figure(row.compute_us);
    line[column] = format_figure(row.total_us);
    line[column + 1] = spread_of(row);
    if (row.overlap_pct) line[column + 2] = fmt::format("{}%", std::lround(*row.overlap_pct));
  }

  std::string text = fmt::format(
      "\n{}\nCommunication alone takes {} us. Times are medians in us (samples: {}); +/- is half "
      "the 95% interval.\n\n{}",
      describe(sweep.label), format_figure(sweep.rows.front().comm_us),
      std::ranges::min(sweep.rows, {}, &Row::samples).samples, align(grid, titles));
  if (!sweep.verdict.empty()) text += fmt::format("\n{}\n", fmt::join(sweep.verdict, "\n"));
  return text;
}

}  // namespace

std::string sweep_table(const Results& results, const Job& job) {
  std::string text = heading(results, job);
  for (const CaseResult& sweep : results.cases) text += one_sweep(sweep);
  return text;
}

}  // namespace overlap::micro
