// Lines up the columns of the tables that the programs print.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace overlap::support {

using Grid = std::vector<std::vector<std::string>>;

enum class Flush { kLeft, kRight };

// `titles`, if any, go above: each at the column that it is keyed by.
inline std::string align(const Grid& grid, const std::map<std::size_t, std::string>& titles = {},
                         Flush flush = Flush::kRight) {
  constexpr std::size_t kGap = 2;
  std::vector<std::size_t> widths;
  for (const auto& line : grid) {
    widths.resize(std::max(widths.size(), line.size()));
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }

  std::string text;
  std::vector<std::size_t> starts;
  for (std::size_t i = 0, end = 0; i < widths.size(); ++i) {
    std::size_t start = i == 0 ? 0 : end + kGap;
    if (titles.contains(i)) {
      // A title that is wider than its columns pushes the next group along.
      start = std::max(end, text.empty() ? 0 : text.size() + 1) + (i == 0 ? 0 : 2 * kGap);
      text.resize(start, ' ');
      text += titles.at(i);
    }
    starts.push_back(start);
    end = start + widths[i];
  }
  if (!text.empty()) text += '\n';

  for (const auto& line : grid) {
    const std::size_t begin = text.size();
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::size_t padding = flush == Flush::kRight ? widths[i] - line[i].size() : 0;
      text.resize(begin + starts[i] + padding, ' ');
      text += line[i];
    }
    text += '\n';
  }
  return text;
}

}  // namespace overlap::support
