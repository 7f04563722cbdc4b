#include "micro/harness/results.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "micro/harness/parse.hpp"

namespace overlap::micro {

std::string describe(const Label& label) {
  static const std::map<std::string, std::string> kUnsaid{
      {"compute_with", "cpu"}, {"library", "mpi"}, {"persistent", "no"}};
  std::string text = label.operation;
  if (label.size_bytes > 0) text += fmt::format(", {}", format_size(label.size_bytes));
  if (label.memory != "host") text += fmt::format(", {} memory", label.memory);
  for (std::string column : kVariantColumns) {
    const auto value = label.variant.find(column);
    if (value == label.variant.end()) continue;
    if (kUnsaid.contains(column) && kUnsaid.at(column) == value->second) continue;
    std::ranges::replace(column, '_', ' ');
    text += fmt::format(", {} {}", column, value->second);
  }
  return text;
}

}  // namespace overlap::micro
