// What a run has found, as the reporters take it. docs/results-format.md describes each field.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "micro/measure/statistics.hpp"
#include "micro/ops/case.hpp"

namespace overlap::micro {

struct Row {
  std::optional<int> compute_pct{};
  Mode mode = Mode::none;
  std::string placement{};
  std::optional<double> comm_us{}, compute_us{}, total_us{};
  std::optional<Interval> total_ci_us{};
  std::size_t samples = 0;
  std::optional<double> overlap_pct{}, slowdown{};
  std::optional<double> latency_us{}, latency_mean_us{}, latency_p99_us{};
  std::optional<double> bandwidth_mbps{}, bus_bandwidth_mbps{};
};

// The raw samples of one cell or baseline.
struct Series {
  std::string kind;
  std::optional<int> compute_pct{};
  Mode mode = Mode::none;
  std::vector<double> time_us{};
  std::vector<double> compute_phase_us{};  // Empty, or one for each time.
};

struct CaseResult {
  Label label;
  std::vector<Row> rows{};
  std::vector<Series> series{};
  std::vector<std::string> verdict{};
};

struct Skipped {
  std::string what;
  std::string reason;
};

struct Results {
  std::string benchmark;
  std::vector<CaseResult> cases{};
  std::vector<Skipped> skipped{};
  std::vector<std::string> warnings{};
  bool completed = false;
};

}  // namespace overlap::micro
