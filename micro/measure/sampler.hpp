// Times one step: post, compute, complete.
#pragma once

#include <exception>
#include <optional>

#include "micro/measure/session.hpp"
#include "micro/ops/operation.hpp"

namespace overlap::micro {

// Each is the slowest rank's.
struct Timing {
  double total_us = 0;
  double compute_phase_us = 0;
};

class Sampler {
 public:
  Sampler(Session& session, Operation& operation, const Label& label);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  [[nodiscard]] const Label& label() const { return label_; }
  Operation& operation() { return operation_; }

  // Collective; leaves the session in mode `none`. False if the run has stopped.
  bool warm_up();

  // Collective; in the session's current mode. Empty if the run has stopped, which includes wrong
  // data in this very sample.
  std::optional<Timing> sample(bool communicate, double work_us);

  // The parts of a sample, for other ways to time it. The first two are collective, and false if
  // the run has stopped. Every rank must have completed before any verifies.
  bool prepare();
  bool verify();
  // Fixed work, between a start and a stop of the current mode's thread.
  void compute(double work_us);

 private:
  static void on_poll(void* sampler);

  Session& session_;
  Operation& operation_;
  const Label& label_;
  bool computes_;
  Round round_ = 0;
  // The progress thread writes these; its stop orders them before the rank's reads.
  bool thread_has_device_ = false;
  std::exception_ptr thread_failure_;
};

}  // namespace overlap::micro
