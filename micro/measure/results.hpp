// What a run has found, as the reporters take it. docs/results-format.md describes each field.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "micro/measure/statistics.hpp"
#include "micro/ops/case.hpp"

namespace overlap::micro {

// One rank's part of a sample, or its medians. NaN where it has none.
struct OwnTimes {
  double time_us = NAN;
  double compute_phase_us = NAN;
};

// The parts of a sample. Each is the slowest rank's, so they need not add up.
struct Timing {
  double total_us = 0;
  double compute_phase_us = 0;
  double post_us = 0;
  double wait_us = 0;
  // The other threads' cost, as a mean over the ranks that compute.
  double thread_cpu_us = 0;
  double wakeups = 0;
  long late = 0;  // The samples that were dropped before this one.
  OwnTimes own{};
};

struct Row {
  std::optional<Amount> amount{};
  Mode mode = Mode::none;
  std::string placement{};
  std::optional<double> comm_us{}, compute_us{}, total_us{};
  std::optional<Interval> total_ci_us{};
  std::size_t samples = 0;
  std::optional<double> overlap_pct{}, slowdown{};
  std::optional<Interval> overlap_ci_pct{};
  std::optional<double> post_us{}, wait_us{};
  double post_alone_us = 0, wait_alone_us = 0;  // Of a sweep's communication baseline.
  std::optional<double> latency_us{}, latency_mean_us{}, latency_p99_us{};
  std::optional<double> bandwidth_mbps{}, bus_bandwidth_mbps{};
  std::optional<double> thread_cpu_us{}, wakeups{};
  std::optional<double> start_error_us{};  // Empty unless the start was by the clock.
  long late_samples = 0;
  bool oversubscribed = false;
  std::optional<bool> needs_partner{};
};

// The raw samples of one cell or baseline.
struct Series {
  std::string kind;
  std::optional<Amount> amount{};
  Mode mode = Mode::none;
  std::vector<double> time_us{};
  // Each is empty, or has one for each time.
  std::vector<double> compute_phase_us{}, post_us{}, wait_us{};
  std::vector<double> thread_cpu_us{}, wakeups{};
  long late = 0;
  std::vector<OwnTimes> own{};  // Every rank fills this for a cell, and none for a baseline.

  void add_whole(const Timing& timing) {
    time_us.push_back(timing.total_us);
    thread_cpu_us.push_back(timing.thread_cpu_us);
    wakeups.push_back(timing.wakeups);
    late += timing.late;
  }
  // With its parts.
  void add(const Timing& timing) {
    kind == "latency" ? time_us.push_back(timing.total_us) : add_whole(timing);
    if (kind == "compute") return;
    if (kind == "total") compute_phase_us.push_back(timing.compute_phase_us);
    post_us.push_back(timing.post_us);
    wait_us.push_back(timing.wait_us);
  }
};

// The ranks' own medians in one cell.
struct RankCell {
  std::optional<Amount> amount{};
  Mode mode = Mode::none;
  std::vector<std::pair<int, OwnTimes>> ranks{};  // Ascending; in a large job, only some.
};

struct CaseResult {
  Label label;
  std::vector<Row> rows{};
  std::vector<Series> series{};
  std::vector<std::string> verdict{};
  Side side = Side::all;            // This rank's part in the operation.
  std::vector<RankCell> by_rank{};  // Empty until the run ends.
};

struct Skipped {
  std::string what;
  std::string reason;
};

struct Results {
  std::string benchmark;
  std::string example{};  // Its arguments for a case that shows overlap on a network.
  std::vector<CaseResult> cases{};
  std::vector<Skipped> skipped{};
  std::vector<std::string> warnings{};
  bool completed = false;
  bool link_bypassed = false;
  std::string slow_ranks{};  // A sentence, if some are.
};

}  // namespace overlap::micro
