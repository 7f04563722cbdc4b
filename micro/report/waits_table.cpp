#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "micro/cli/parse.hpp"
#include "micro/measure/verdict.hpp"
#include "micro/report/reporters.hpp"
#include "micro/report/text.hpp"

namespace overlap::micro {
namespace {

// "200 x 1 KiB"
std::string amount_of_data(const Label& label) {
  if (label.size_bytes == 0) return "-";
  for (const char* column : {"ops_per_target", "messages_in_flight"}) {
    const auto count = label.variant.find(column);
    if (count == label.variant.end() || count->second == "1") continue;
    return fmt::format("{} x {}", count->second, format_size(label.size_bytes));
  }
  return format_size(label.size_bytes);
}

}  // namespace

std::string waits_table(const Results& results, const Job& job) {
  if (results.cases.empty()) return heading(results, job);
  Grid grid{{"", "data", "idle", "compute"}};
  std::map<std::size_t, std::string> titles;
  std::map<Mode, std::size_t> columns;
  // Only the last case can have been cut short.
  for (const Row& row : results.cases.front().rows) {
    titles[columns[row.mode] = grid.front().size()] = format_mode(row);
    grid.front().insert(grid.front().end(), {"wait", "needs"});
  }
  std::size_t longest_name = 0;
  for (const CaseResult& each : results.cases) {
    longest_name = std::max(longest_name, each.label.operation.size());
  }
  for (const CaseResult& each : results.cases) {
    const Row& first = each.rows.front();
    std::vector line{fmt::format("{:<{}}", each.label.operation, longest_name),
                     amount_of_data(each.label), fmt::format("{:.1f}", *first.comm_us),
                     fmt::format("{:.0f}", *first.compute_us)};
    line.resize(grid.front().size(), "-");
    for (const Row& row : each.rows) {
      line[columns.at(row.mode)] = fmt::format("{:.1f}", *row.latency_us);
      line[columns.at(row.mode) + 1] = *row.needs_partner ? "yes" : "no";
    }
    grid.push_back(std::move(line));
  }
  return fmt::format(
      "{}\nOne rank waits for a partner. Times are medians in us.\n"
      "idle: the wait while the partner is inside MPI. wait: the same while it computes.\n"
      "needs: whether the wait needed the partner, and so lasted for most of that "
      "compute.\n\n{}\n{}\n",
      heading(results, job), align(grid, titles), fmt::join(waits_verdict(results), "\n"));
}

}  // namespace overlap::micro
