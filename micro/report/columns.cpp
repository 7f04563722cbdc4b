#include "micro/report/columns.hpp"

#include <span>

namespace overlap::micro {
namespace {

Value optional_value(std::optional<double> number) { return number ? Value{*number} : Value{}; }

Record variants_of(const Label& label, std::span<const char* const> columns) {
  Record record;
  for (const char* column : columns) {
    Value& value = record.emplace_back(column, Value{}).second;
    const auto found = label.variant.find(column);
    if (found == label.variant.end() || found->second.empty()) continue;
    const bool number = found->second.find_first_not_of("0123456789") == std::string::npos;
    value = number ? Value{std::stol(found->second)} : Value{found->second};
  }
  return record;
}

}  // namespace

Record case_columns(const Results& results, const Job& job, const Label& label,
                    std::optional<Amount> amount, const Mode& mode) {
  return {{"benchmark", results.benchmark},
          {"operation", label.operation},
          {"size_bytes", static_cast<long>(label.size_bytes)},
          {"memory", label.memory},
          {"ranks", std::ssize(job.ranks)},
          {"nodes", std::ssize(job.hosts)},
          {"compute_pct", amount && !amount->fixed ? Value{amount->value} : Value{}},
          {"mode", mode.name}};
}

Record variant_columns(const Label& label) { return variants_of(label, kVariantColumns); }

Record later_variant_columns(const Label& label) {
  return variants_of(label, kLaterVariantColumns);
}

Record compute_columns(const Label& label, std::optional<Amount> amount) {
  return {{"compute_kind", label.compute_kind.empty() ? Value{} : Value{label.compute_kind}},
          {"compute_asked_us",
           amount && amount->fixed ? Value{static_cast<double>(amount->value) / 1e3} : Value{}}};
}

Record row_columns(const Results& results, const Job& job, const Label& label, const Row& row) {
  const Record figures{
      {"placement", row.placement.empty() ? Value{} : Value{row.placement}},
      {"comm_us", optional_value(row.comm_us)},
      {"compute_us", optional_value(row.compute_us)},
      {"total_us", optional_value(row.total_us)},
      {"total_ci_low_us", row.total_ci_us ? Value{row.total_ci_us->low} : Value{}},
      {"total_ci_high_us", row.total_ci_us ? Value{row.total_ci_us->high} : Value{}},
      {"samples", static_cast<long>(row.samples)},
      {"overlap_pct", optional_value(row.overlap_pct)},
      {"slowdown", optional_value(row.slowdown)},
      {"latency_us", optional_value(row.latency_us)},
      {"latency_p99_us", optional_value(row.latency_p99_us)},
      {"bandwidth_mbps", optional_value(row.bandwidth_mbps)},
      {"bus_bandwidth_mbps", optional_value(row.bus_bandwidth_mbps)},
      {"latency_mean_us", optional_value(row.latency_mean_us)}};
  const Record details{
      {"overlap_ci_low_pct", row.overlap_ci_pct ? Value{row.overlap_ci_pct->low} : Value{}},
      {"overlap_ci_high_pct", row.overlap_ci_pct ? Value{row.overlap_ci_pct->high} : Value{}},
      {"post_us", optional_value(row.post_us)},
      {"wait_us", optional_value(row.wait_us)}};
  const Record costs{{"thread_cpu_us", optional_value(row.thread_cpu_us)},
                     {"wakeups", optional_value(row.wakeups)},
                     {"start_error_us", optional_value(row.start_error_us)},
                     {"late_samples", row.start_error_us ? Value{row.late_samples} : Value{}}};
  const Record findings{
      {"needs_partner", row.needs_partner ? Value{*row.needs_partner ? "yes" : "no"} : Value{}}};
  Record record = case_columns(results, job, label, row.amount, row.mode);
  for (const Record& part :
       {figures, variant_columns(label), details, compute_columns(label, row.amount),
        later_variant_columns(label), costs, findings}) {
    record.insert(record.end(), part.begin(), part.end());
  }
  return record;
}

}  // namespace overlap::micro
