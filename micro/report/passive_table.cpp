#include <fmt/format.h>
#include <fmt/ranges.h>

#include "micro/report/reporters.hpp"
#include "micro/report/text.hpp"

namespace overlap::micro {

std::string passive_table(const Results& results, const Job& job) {
  std::string text = heading(results, job);
  for (const CaseResult& each : results.cases) {
    Grid grid{{"mode", "mean", "median", "p99", "slowdown", "+/-", "CPU (us)", "wake-ups"}};
    for (const Row& row : each.rows) {
      grid.push_back({format_mode(row), format_figure(row.latency_mean_us),
                      format_figure(row.latency_us), format_figure(row.latency_p99_us),
                      fmt::format("{:.3f}x", *row.slowdown), format_spread(row),
                      format_figure(row.thread_cpu_us), format_figure(row.wakeups)});
    }
    const Row& first = each.rows.front();
    text += fmt::format(
        "\n{}\nThe target computes for {} us. While it waits in MPI instead, the latency is {} us."
        "\n\n{}\n{}\n",
        describe(each.label), format_figure(first.compute_us), format_figure(first.comm_us),
        align(grid,
              {{1, "origin's latency (us)"}, {4, "target's compute"}, {6, "its threads' cost"}}),
        fmt::join(each.verdict, "\n"));
  }
  return text;
}

}  // namespace overlap::micro
