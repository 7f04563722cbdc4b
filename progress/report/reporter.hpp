// What a rank does for the report and the log, from MPI_Init to the end.
#pragma once

#include "progress/report/delivery.hpp"
#include "progress/report/log.hpp"
#include "progress/report/recorder.hpp"

namespace overlap::progress {

class Reporter {
 public:
  // While MPI is active. `destination` is empty for no report. `timed`: the recorder can be used,
  // since the thread is not the program's to start and stop.
  Reporter(const Settings& settings, const std::string& destination, const NodeRegistry& node,
           bool timed);

  [[nodiscard]] bool needs_recorder() const { return needs_recorder_; }
  [[nodiscard]] bool has_report() const { return delivery_.has_value(); }

  // Just before MPI_Finalize, with all that the recorder does not know; and after it.
  void contribute(RankReport own, Recorder* recorder, std::span<const Peer> peers);
  void finish();
  // At MPI_Abort, or an exit without MPI_Finalize.
  void give_up();

 private:
  const std::string mode_;
  const Time began_ = Clock::now();
  const Record& record_;
  const bool needs_recorder_;
  std::optional<Delivery> delivery_;
  std::atomic<Log*> log_{nullptr};
};

}  // namespace overlap::progress
