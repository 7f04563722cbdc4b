// Sets the layer up around MPI's own MPI_Init. No step communicates through MPI, so any subset of a
// job's ranks may take them, and any may fail on any rank.
#pragma once

#include "progress/job/survey.hpp"

namespace overlap::preload {

class StartUp {
 public:
  // `on_request`: the program keeps its thread level, and starts the thread itself.
  StartUp(progress::Settings settings, int asked, bool on_request);

  // `needs_multiple` is for reasons that the caller knows.
  [[nodiscard]] int level_to_request(bool needs_multiple) const;
  // After MPI_Init, which gave `real`. Ends the job only for a bad setting.
  void begin_layer(int real);

 private:
  void call_roll();
  [[noreturn]] void refuse(const std::string& problem) const;
  void warn(int real) const;
  void attach(int real);

  progress::Settings settings_;
  int asked_;
  bool on_request_;
  progress::Roll& roll_;

  // Known after call_roll().
  placement::RankCpus cpus_;
  std::string destination_;
  bool whole_node_ = false;
  bool whole_job_ = false;
};

}  // namespace overlap::preload
