// Formats what PROGRESS_REPORT shows. Pure: the ranks' figures come in, and text comes out.
#pragma once

#include <string>
#include <vector>

#include "progress/progress.h"
#include "progress/waits.hpp"

namespace overlap::progress {

// Plain data, so that ranks can send it.
struct RankReport {
  int rank = 0;
  Duration wall{};
  Waits waits;
  progress_stats thread{};
};

struct Report {
  // "on", "observe", or "linked" when no preload was there to time the waits.
  std::string mode;
  std::vector<RankReport> ranks;  // At least one.
};

std::string report_as_text(const Report& report);
std::string report_as_json(const Report& report);

}  // namespace overlap::progress
