// This rank among those of its node: how they meet around MPI_Init, and what they agree on. None of
// it communicates through MPI, so any subset of a job's ranks may have the library.
#pragma once

#include "progress/node/cpus.hpp"

namespace overlap::progress {

// Never destroyed, like its registry.
class Node {
 public:
  // Before MPI_Init. Without a `job`, this rank stays alone.
  explicit Node(const std::string& job) : registry_{job} {}

  // After it. Ends the job if any rank of the node has a bad setting.
  void join(const Settings& settings, bool with_thread);
  // Instead, for a library that has not seen MPI_Init.
  void join_alone(const Settings& settings);

  [[nodiscard]] const NodeRegistry& registry() const { return registry_; }
  // Empty for no report.
  [[nodiscard]] const std::string& report_destination() const { return destination_; }
  [[nodiscard]] ThreadCpus cpus_for_thread(const Settings& settings) const {
    return choose_cpus(settings, own_cpus_, registry_, whole_node_);
  }

 private:
  NodeRegistry registry_;
  placement::RankCpus own_cpus_;
  bool whole_node_ = false;  // All of its ranks are members.
  std::string destination_;
};

}  // namespace overlap::progress
