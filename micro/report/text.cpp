#include "micro/report/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "micro/measure/limits.hpp"

namespace overlap::micro {

std::string align(const Grid& grid, const std::map<std::size_t, std::string>& titles) {
  constexpr std::size_t kGap = 2;
  std::vector<std::size_t> widths;
  for (const auto& line : grid) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }

  std::string text;
  std::size_t column_start = 0;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    const bool titled = titles.contains(i);
    // A title that is wider than its columns pushes the next group along.
    if (titled) {
      const std::size_t title_start = std::max(column_start, text.empty() ? 0 : text.size() + 1);
      widths[i] += title_start - column_start + (i > 0 ? 2 * kGap : 0);
      text.resize(title_start + (i > 0 ? 2 * kGap : 0), ' ');
      text += titles.at(i);
    } else if (i > 0) {
      widths[i] += kGap;
    }
    column_start += widths[i];
  }
  if (!text.empty()) text += '\n';

  for (const auto& line : grid) {
    for (std::size_t i = 0; i < line.size(); ++i) text += fmt::format("{:>{}}", line[i], widths[i]);
    text += '\n';
  }
  return text;
}

std::string format_figure(std::optional<double> value) {
  if (!value) return "-";
  const double size = std::abs(*value);
  return fmt::format("{:.{}f}", *value, size >= 1000 ? 0 : size >= 100 ? 1 : 2);
}

std::string format_spread(const Row& row) {
  if (!row.total_ci_us) return "-";
  const double half = (row.total_ci_us->high - row.total_ci_us->low) / 2;
  return fmt::format("{:.0f}%", 100 * half / *row.total_us);
}

std::string format_mode(const Row& row) {
  if (row.placement.empty()) return row.mode.name;
  return fmt::format("{} ({})", row.mode.name, row.placement);
}

std::string heading(const Results& results, const Job& job) {
  std::string text = fmt::format(
      "{} on {}: {} rank{}, {} node{}", results.benchmark, job.mpi_version, job.ranks.size(),
      job.ranks.size() == 1 ? "" : "s", job.hosts.size(), job.hosts.size() == 1 ? "" : "s");
  if (job.link_rate) text += ", emulated link at " + *job.link_rate;
  if (job.link_latency) text += " with a delay of " + *job.link_latency;
  if (job.preloaded) text += ", under progress_run";
  text += results.completed ? "\n" : " (INCOMPLETE)\n";
  const std::vector<std::string> limits = setup_limits(results, job);
  if (!limits.empty()) text += '\n';
  for (const std::string& limit : limits) text += limit + '\n';
  return text;
}

}  // namespace overlap::micro
