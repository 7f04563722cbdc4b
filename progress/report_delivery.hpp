// Collects the ranks' figures, and puts the report where PROGRESS_REPORT says.
#pragma once

#include "progress/report.hpp"
#include "progress/settings.hpp"

namespace overlap::progress {

// All three are collective over MPI_COMM_WORLD, unless `settings.local`.

// Whether any rank wants a report.
bool agree_on_report(const Settings& settings);
// Throws Error, after printing it, if the file could not be written; the end of a run is too late.
void check_report_path(const Settings& settings);
// A report that cannot be saved goes to standard error.
void deliver_report(const Settings& settings, const std::string& mode, const RankReport& own);

}  // namespace overlap::progress
