#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "micro/report/reporters.hpp"

namespace overlap::micro {

std::string uti_table(const Results& results, const Job& job) {
  if (results.cases.empty()) return {};
  const CaseResult& sweep = results.cases.front();
  const auto whole = [](std::optional<double> us) { return fmt::format("{:.0f}", *us); };

  std::map<Amount, std::array<std::string, 4>> lines;
  for (const Row& row : sweep.rows) {
    lines[*row.amount][0] = whole(row.compute_us);
    lines[*row.amount][row.mode == Mode::none       ? 1
                       : row.mode == Mode::progress ? 2
                                                    : 3] = whole(row.total_us);
  }
  std::string text = fmt::format(
      "ndoubles={},nproc={}\n#threads={}\nt_comm_ave: {} usec\n"
      "calc,no prog,prog and no uti, prog and uti\n",
      sweep.label.size_bytes / sizeof(double), job.ranks.size(), job.ranks.front().threads,
      whole(sweep.rows.front().comm_us));
  for (const auto& line : lines) text += fmt::format("{}\n", fmt::join(line.second, ","));
  return text;
}

}  // namespace overlap::micro
