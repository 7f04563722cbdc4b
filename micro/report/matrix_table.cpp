#include <fmt/format.h>

#include <algorithm>

#include "micro/report/reporters.hpp"
#include "micro/report/text.hpp"

namespace overlap::micro {
namespace {

// Adds `name` if it is new.
std::size_t index_of(std::vector<std::string>& names, const std::string& name) {
  const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (index == names.size()) names.push_back(name);
  return index;
}

std::string matrix(const std::vector<const CaseResult*>& cells) {
  std::vector<std::string> names{"from \\ to"};
  for (const CaseResult* cell : cells) {
    for (const char* end : {"source", "destination"}) index_of(names, cell->label.variant.at(end));
  }
  Grid grid{names};
  for (std::size_t i = 1; i < names.size(); ++i) grid.emplace_back(names.size(), "-")[0] = names[i];
  for (const CaseResult* cell : cells) {
    const auto at = [&](const char* end) { return index_of(names, cell->label.variant.at(end)); };
    grid[at("source")][at("destination")] = format_figure(cell->rows.front().bandwidth_mbps);
  }
  return align(grid);
}

}  // namespace

std::string matrix_table(const Results& results, const Job& job) {
  std::vector<std::string> titles;
  std::map<std::size_t, std::vector<const CaseResult*>> matrices;
  for (const CaseResult& each : results.cases) {
    Label shared = each.label;
    shared.variant.erase("source");
    shared.variant.erase("destination");
    shared.memory = "host";  // Left unsaid: the rows and columns name the memory.
    matrices[index_of(titles, describe(shared))].push_back(&each);
  }
  std::string text =
      heading(results, job) + "Median bandwidth in MB/s. For both ways, the sum of the two.\n";
  for (const auto& [index, cells] : matrices) {
    text += fmt::format("\n{}\n\n{}", titles[index], matrix(cells));
  }
  return text;
}

}  // namespace overlap::micro
