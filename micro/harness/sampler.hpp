// Times one step: post, compute, complete.
#pragma once

#include <optional>

#include "micro/harness/operation.hpp"
#include "micro/harness/session.hpp"

namespace overlap::micro {

// Each is the slowest rank's.
struct Timing {
  double total_us = 0;
  double compute_phase_us = 0;
};

class Sampler {
 public:
  Sampler(Session& session, Operation& operation, const Label& label);

  // Collective; in the session's current mode. Empty if the run has stopped, which includes wrong
  // data in this very sample.
  std::optional<Timing> sample(bool communicate, double work_us);

 private:
  Session& session_;
  Operation& operation_;
  const Label& label_;
  bool computes_;
  Round round_ = 0;
};

}  // namespace overlap::micro
