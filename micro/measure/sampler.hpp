// Times one step: post, compute, complete.
#pragma once

#include <exception>
#include <optional>

#include "micro/measure/session.hpp"
#include "micro/ops/operation.hpp"

namespace overlap::micro {

class Sampler {
 public:
  Sampler(Session& session, Operation& operation, const Label& label);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  [[nodiscard]] const Label& label() const { return label_; }
  Operation& operation() { return operation_; }

  // Not timed. The samples that follow are in this mode.
  void enter(Mode mode);
  // Collective; leaves the sampler in mode `none`. False if the run has stopped.
  bool warm_up();

  // Collective; in the current mode. Empty if the run has stopped, which includes wrong
  // data in this very sample.
  std::optional<Timing> sample(bool communicate, double work_us);

  // The parts of a sample, for other ways to time it. The first two are collective, and false if
  // the run has stopped. Every rank must have completed before any verifies.
  bool prepare();
  bool verify();
  // Fixed work, with the current mode's thread or tests.
  void compute(double work_us);

  // Collective, after the last sample: warns if the traffic went round an emulated link.
  void check_link();

 private:
  static void on_poll(void* sampler);
  void compute_and_test(std::chrono::nanoseconds work);
  [[nodiscard]] std::optional<double> link_bytes() const;

  Session& session_;
  Operation& operation_;
  const Label& label_;
  bool computes_;
  Mode mode_ = Mode::none;
  Round round_ = 0;
  std::optional<double> link_bytes_before_ = link_bytes();
  // The progress thread writes these; its stop orders them before the rank's reads.
  bool thread_has_device_ = false;
  std::exception_ptr thread_failure_;
};

}  // namespace overlap::micro
