// Collects the ranks' figures, and puts the report where PROGRESS_REPORT says.
//
// MPI cannot do the collecting, because no rank knows whether all others have this library. So each
// signs in to one file at the start, and writes its part there before MPI_Finalize. The last to do
// so takes the file afterwards. Where MPI_Finalize is known to wait for all ranks, none signs in.
#pragma once

#include "progress/base/settings.hpp"
#include "progress/report/report.hpp"

namespace overlap::progress {

// Empty for no report, "1" for text on standard error, or else an absolute path.
std::string report_destination(const Settings& settings);
// Empty if a report could be written there. The end of a run is too late to find out.
std::string problem_with_destination(const std::string& destination);
// After that check, so that a job which is killed does not leave an earlier report in its name.
void clear_earlier_report(const std::string& destination);

// Made and used while MPI is active, except for deliver().
class Delivery {
 public:
  // `alone`: this rank has a report of its own.
  Delivery(std::string destination, bool alone);

  void contribute(const std::string& mode, const RankReport& own);
  // A report that cannot be saved goes to standard error.
  void deliver() const;

 private:
  std::string destination_;
  std::string parts_;  // Empty if there is nothing to collect.
  bool signed_in_ = false;
  Report own_;
};

}  // namespace overlap::progress
