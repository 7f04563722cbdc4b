#include <fmt/format.h>

#include "micro/report/columns.hpp"
#include "micro/report/reporters.hpp"

namespace overlap::micro {
namespace {

// The names of hosts, strategies and patterns are plain words, so no value needs quotes.
std::string csv_value(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* whole = std::get_if<long>(&value)) return std::to_string(*whole);
  // A median of nanoseconds is exact in four decimals, so ratios can be recomputed from the file.
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{:.4f}", *real);
  return {};
}

std::string csv_line(const Record& record, bool names) {
  std::string line;
  for (const auto& [name, value] : record) line.append(names ? name : csv_value(value)) += ',';
  line.pop_back();
  return line;
}

}  // namespace

std::string results_csv(const Results& results, const Job& job) {
  std::string text = csv_line(row_columns(results, job, {}, {}), true) + '\n';
  for (const CaseResult& each : results.cases) {
    for (const Row& row : each.rows) {
      text.append(csv_line(row_columns(results, job, each.label, row), false)) += '\n';
    }
  }
  return text;
}

std::string ranks_csv(const Results& results, const Job& job) {
  const auto start = [&](const Label& label, const RankCell& cell, bool names) {
    std::string line;
    for (const Record& part :
         {case_columns(results, job, label, cell.amount, cell.mode), variant_columns(label),
          compute_columns(label, cell.amount), later_variant_columns(label)}) {
      line.append(csv_line(part, names)) += ',';
    }
    return line;
  };
  const auto figure = [](double us) { return std::isnan(us) ? "" : csv_value(us); };
  std::string text = start({}, {}, true) + "rank,host,time_us,compute_phase_us\n";
  for (const CaseResult& each : results.cases) {
    for (const RankCell& cell : each.by_rank) {
      const std::string same = start(each.label, cell, false);
      for (const auto& [rank, own] : cell.ranks) {
        text += fmt::format("{}{},{},{},{}\n", same, rank, job.ranks[rank].host,
                            figure(own.time_us), figure(own.compute_phase_us));
      }
    }
  }
  return text;
}

std::string samples_csv(const Results& results, const Job& job) {
  const auto cell = [&](const Label& label, const Series& series, bool names) {
    return csv_line(case_columns(results, job, label, series.amount, series.mode), names) + ',' +
           csv_line(variant_columns(label), names);
  };
  const auto rest = [](const Label& label, const Series& series, bool names) {
    return csv_line(compute_columns(label, series.amount), names) + ',' +
           csv_line(later_variant_columns(label), names);
  };
  std::string text = cell({}, {}, true) + ",kind,sample,time_us,compute_phase_us,post_us,wait_us," +
                     rest({}, {}, true) + ",thread_cpu_us,wakeups\n";
  for (const CaseResult& each : results.cases) {
    for (const Series& series : each.series) {
      const std::string start = cell(each.label, series, false);
      const std::string end = rest(each.label, series, false);
      for (std::size_t i = 0; i < series.time_us.size(); ++i) {
        const auto part = [i](const std::vector<double>& us) {
          return us.empty() ? "" : csv_value(us[i]);
        };
        text += fmt::format("{},{},{},{},{},{},{},{},{},{}\n", start, series.kind, i,
                            part(series.time_us), part(series.compute_phase_us),
                            part(series.post_us), part(series.wait_us), end,
                            part(series.thread_cpu_us), part(series.wakeups));
      }
    }
  }
  return text;
}

}  // namespace overlap::micro
