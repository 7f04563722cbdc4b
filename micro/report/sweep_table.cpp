#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "micro/cli/parse.hpp"
#include "micro/measure/limits.hpp"
#include "micro/measure/verdict.hpp"
#include "micro/report/reporters.hpp"
#include "micro/report/text.hpp"

namespace overlap::micro {
namespace {

// The tables of more sizes than this do not fit on a screen.
constexpr std::size_t kMostFullTables = 3;

using Sizes = std::span<const CaseResult>;  // Cases that differ in nothing else.

std::string without_size(Label label) {
  label.size_bytes = 0;
  return describe(label);
}

// Two columns of the caller's, then two for each mode, and two more if any row shows overlap.
class ModeGrid {
 public:
  ModeGrid(std::vector<std::string> header, const std::vector<Row>& rows)
      : has_overlap_{std::ranges::any_of(rows, shows_overlap)} {
    std::map<Mode, std::string> modes;
    for (const Row& row : rows) modes[row.mode] = format_mode(row);
    for (const auto& [mode, title] : modes) {
      first_column_[mode] = header.size();
      titles_[header.size()] = title;
      header.insert(header.end(), {"total", "+/-"});
      if (has_overlap_) header.insert(header.end(), {"overlap", "+/-"});
    }
    grid_.push_back(std::move(header));
  }

  // A new `key` starts a new line.
  void add(const std::string& key, std::optional<double> alone_us, const Row& row) {
    if (grid_.back().front() != key) grid_.emplace_back(grid_.front().size(), "-");
    std::vector<std::string>& line = grid_.back();
    const std::size_t column = first_column_.at(row.mode);
    line[0] = key;
    line[1] = format_figure(alone_us);
    line[column] = format_figure(row.total_us);
    line[column + 1] = format_spread(row);
    if (!shows_overlap(row)) {
      left_out_ = left_out_ || (row.overlap_pct && !row.oversubscribed);
      return;
    }
    line[column + 2] = fmt::format("{}%", std::lround(*row.overlap_pct));
    if (const auto& interval = row.overlap_ci_pct)
      line[column + 3] = fmt::format("{:.0f}", (interval->high - interval->low) / 2);
  }

  [[nodiscard]] std::string text() const {
    return align(grid_, titles_) + (left_out_ ? overlap_legend() + '\n' : "");
  }

 private:
  bool has_overlap_;
  bool left_out_ = false;
  Grid grid_;
  std::map<std::size_t, std::string> titles_;
  std::map<Mode, std::size_t> first_column_;
};

std::string legend(Sizes sizes) {
  std::size_t fewest = SIZE_MAX;
  for (const CaseResult& each : sizes) {
    fewest = std::min(fewest, std::ranges::min(each.rows, {}, &Row::samples).samples);
  }
  return fmt::format("Times are medians in us (samples: {}{}); +/- is half the 95% interval.",
                     fewest, sizes.size() > 1 ? " or more" : "");
}

// Of the verdict's rows, for the modes in which some thread ran.
std::string costs(const std::vector<Row>& rows) {
  std::string text;
  for (const Row& row : headline_rows(rows)) {
    if (row.thread_cpu_us.value_or(0) < 1) continue;
    text += fmt::format("{} {} {:.0f} us and {:.1f} wake-ups",
                        text.empty() ? "Threads' CPU time in such a sample:" : ";", row.mode.name,
                        *row.thread_cpu_us, *row.wakeups);
  }
  return text.empty() ? "" : text + ".\n";
}

std::string one_sweep(const CaseResult& sweep) {
  ModeGrid grid{{"compute", "alone"}, sweep.rows};
  for (const Row& row : sweep.rows) {
    grid.add(format_amount(*row.amount), row.compute_us, row);
  }
  std::string text =
      fmt::format("\n{}\nCommunication alone takes {} us. {}\n\n{}", describe(sweep.label),
                  format_figure(sweep.rows.front().comm_us), legend({&sweep, 1}), grid.text());
  if (!sweep.verdict.empty()) text += fmt::format("\n{}\n", fmt::join(sweep.verdict, "\n"));
  text += costs(sweep.rows);
  if (const Row* loss = worst_loss(sweep.rows)) text += explain_loss(*loss) + '\n';
  return text;
}

std::string sweeps_by_size(Sizes sizes) {
  const std::vector<Row>& complete = sizes.front().rows;  // Only the last can have been cut short.
  const CaseResult& largest = sizes.back();
  const std::vector<Row> headline = headline_rows(largest.rows);
  const Amount amount = *(headline.empty() ? complete : headline).front().amount;
  std::vector<Row> shown;
  std::vector<std::string> size_of_shown;
  for (const CaseResult& each : sizes) {
    for (const Row& row : each.rows) {
      if (row.amount != amount) continue;
      shown.push_back(row);
      size_of_shown.push_back(format_size(each.label.size_bytes));
    }
  }
  ModeGrid grid{{"size", "comm"}, shown};
  for (std::size_t i = 0; i < shown.size(); ++i)
    grid.add(size_of_shown[i], shown[i].comm_us, shown[i]);
  std::string text = fmt::format(
      "\n{}\nAt {} compute; --format csv has every amount. comm is communication alone.\n{}\n\n{}",
      without_size(sizes.front().label), format_amount(amount), legend(sizes), grid.text());
  if (!largest.verdict.empty()) {
    text += fmt::format("\nFor {}:\n{}\n", format_size(largest.label.size_bytes),
                        fmt::join(largest.verdict, "\n"));
    text += costs(largest.rows);
  }
  if (const Row* loss = worst_loss(shown)) {
    text += fmt::format("\nFor {}:\n{}\n", size_of_shown[loss - shown.data()], explain_loss(*loss));
  }
  return text;
}

std::string plain_by_size(Sizes sizes) {
  using Column = std::pair<const char*, std::optional<double> Row::*>;
  std::vector<Column> columns{{"p99", &Row::latency_p99_us},
                              {"MB/s", &Row::bandwidth_mbps},
                              {"bus MB/s", &Row::bus_bandwidth_mbps}};
  const Row& first = sizes.front().rows.front();
  std::erase_if(columns, [&](const Column& column) { return !(first.*column.second); });

  Grid grid{{"size", first.latency_us ? "latency" : "time", "+/-"}};
  for (const Column& column : columns) grid.front().emplace_back(column.first);
  for (const CaseResult& each : sizes) {
    const Row& row = each.rows.front();
    grid.push_back(
        {format_size(each.label.size_bytes), format_figure(row.total_us), format_spread(row)});
    for (const Column& column : columns) grid.back().push_back(format_figure(row.*column.second));
  }
  return fmt::format("\n{}\n{}\n\n{}", without_size(sizes.front().label), legend(sizes),
                     align(grid));
}

std::string tables_of(Sizes sizes) {
  if (!sizes.front().rows.front().amount) return plain_by_size(sizes);
  if (sizes.size() > kMostFullTables) return sweeps_by_size(sizes);
  std::string text;
  for (const CaseResult& sweep : sizes) text += one_sweep(sweep);
  return text;
}

}  // namespace

std::string sweep_table(const Results& results, const Job& job) {
  std::string text = heading(results, job);
  for (auto first = results.cases.begin(); first != results.cases.end();) {
    const auto last = std::find_if(first, results.cases.end(), [&](const CaseResult& each) {
      return without_size(each.label) != without_size(first->label);
    });
    text += tables_of({first, last});
    first = last;
  }
  return text;
}

}  // namespace overlap::micro
