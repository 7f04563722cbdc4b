#include "micro/ops/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "micro/cli/errors.hpp"
#include "micro/cli/parse.hpp"

namespace overlap::micro {

std::string describe(const Label& label) {
  static const std::map<std::string, std::string> kUnsaid{{"compute_with", "cpu"},
                                                          {"library", "mpi"},
                                                          {"persistent", "no"},
                                                          {"layout", "contiguous"},
                                                          {"start", "barrier"}};
  std::string text = label.operation;
  if (label.size_bytes > 0) text += fmt::format(", {}", format_size(label.size_bytes));
  if (label.memory != "host") text += fmt::format(", {} memory", label.memory);
  std::vector<std::string> columns{kVariantColumns.begin(), kVariantColumns.end()};
  columns.insert(columns.end(), kLaterVariantColumns.begin(), kLaterVariantColumns.end());
  for (std::string& column : columns) {
    const auto value = label.variant.find(column);
    if (value == label.variant.end()) continue;
    if (kUnsaid.contains(column) && kUnsaid.at(column) == value->second) continue;
    std::ranges::replace(column, '_', ' ');
    text += fmt::format(", {} {}", column, value->second);
  }
  if (label.compute_kind == "memory") text += ", memory-bound compute";
  return text;
}

std::string too_large(const Label& label, double needed, const std::string& where,
                      double available) {
  return fmt::format(
      "{} needs {:.1f} GiB of memory on {}, but {:.1f} GiB is available; use a smaller -m",
      describe(label), needed / 0x1p30, where, available / 0x1p30);
}

std::string memory_name(const GpuOptions& gpu, const Job& job) {
  const auto name = [&](Space space) -> std::string {
    return space == Space::device ? job.gpu_vendor : space == Space::host ? "host" : "managed";
  };
  if (gpu.memory[0] == gpu.memory[1]) return name(gpu.memory[0]);
  return fmt::format("{}-{}", name(gpu.memory[0]), name(gpu.memory[1]));
}

bool goes_direct(const GpuOptions& gpu, const Job& job, bool basic) {
  if (gpu.transfer == Transfer::automatic) {
    return job.gpu_aware == true && (basic || !job.mpi_version.starts_with("Open MPI"));
  }
  if (gpu.transfer == Transfer::direct && job.gpu_aware == false) {
    throw UsageError{fmt::format(
        "--transfer direct: {} says that it is not GPU-aware for {}; use --transfer staged, or see "
        "`overlap validate` for the switch that turns its support on",
        job.mpi_version, job.gpu_vendor)};
  }
  return gpu.transfer == Transfer::direct;
}

}  // namespace overlap::micro
