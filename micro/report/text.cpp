#include "micro/report/text.hpp"

#include <fmt/format.h>

#include <cmath>

#include "micro/measure/advice.hpp"

namespace overlap::micro {

std::string format_figure(std::optional<double> value) {
  if (!value) return "-";
  const double size = std::abs(*value);
  return fmt::format("{:.{}f}", *value, size >= 1000 ? 0 : size >= 100 ? 1 : 2);
}

std::string format_spread(const Row& row) {
  if (!row.total_ci_us) return "-";
  const double half = (row.total_ci_us->high - row.total_ci_us->low) / 2;
  if (half > *row.total_us) return ">100%";  // A few stalls; how long they were says nothing.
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
