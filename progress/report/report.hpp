// Formats what PROGRESS_REPORT shows. Pure: the ranks' figures come in, and text comes out.
#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "progress/progress.h"
#include "progress/report/figures.hpp"

namespace overlap::progress {

// Plain data, so that ranks can pass it on.
struct RankReport {
  int rank = 0;
  Duration wall{};
  Waits waits;
  progress_stats thread{};
  std::array<std::uint64_t, 3> wakeups_by{};  // Events, the doorbell and the timer.
  bool has_events = false;                    // The network can wake the thread.
  std::array<char, 64> wake_sources{};        // Their names, with spaces between.
  std::array<char, 256> off_because{};
  std::optional<Duration> unserved;  // Empty where it cannot be seen.
  std::array<char, 160> late_because{};
  bool needs_events = true;  // The doorbell does not reach the whole job.
  std::uint64_t wakeups_lent = 0;
  Starved starved{};
};

struct Report {
  // "on", "observe", or "linked" when no preload was there to time the waits.
  std::string mode;
  std::vector<RankReport> ranks;  // At least one.
};

// What a log says of its job, beside the unserved time of one node's ranks. Nothing in it is taken
// from the program's arguments.
struct JobFacts {
  std::string launch;  // The same on all nodes of one launch.
  std::string job_id;  // The batch system's.
  std::string program, host, mpi;
  int ranks = 0;
  Duration start{};  // As a time of day.
  bool completed = false;
};

std::string log_as_json(const JobFacts& job, const Report& node);
std::string report_as_text(const Report& report);
std::string report_as_json(const Report& report);
// Whether the text is one that report_as_json() of any release has made.
bool is_json_report(std::istream& text);

}  // namespace overlap::progress
