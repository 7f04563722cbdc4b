// Times one step: post, compute, complete.
#pragma once

#include <exception>
#include <optional>

#include "micro/job/threads.hpp"
#include "micro/measure/start_line.hpp"
#include "micro/ops/operation.hpp"

namespace overlap::micro {

class Sampler {
 public:
  Sampler(Session& session, Operation& operation, const Case& planned);
  ~Sampler();
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  Operation& operation() { return operation_; }
  [[nodiscard]] bool computes() const { return computes_; }

  // Not timed. The samples that follow are in this mode.
  void enter(const Mode& mode);
  // Collective; leaves the sampler in mode `none`. False if the run has stopped.
  bool warm_up();

  // These two are collective, and in the current mode. They give nothing if the run has stopped,
  // which includes wrong data in this very sample.
  std::optional<Timing> sample(bool communicate, double work_us);
  // For other ways to time a sample. Between the start and the check of the data it calls `timed`,
  // which must end in a collective that follows every rank's completion. That gets a moment before
  // any rank started.
  using Timed = std::function<Timing(Clock::time_point before_start)>;
  std::optional<Timing> take(bool communicate, const Timed& timed);

  // Fixed work, with the current mode's thread or tests.
  void compute(double work_us);
  // The same; returns how many microseconds it took.
  double timed_compute(double work_us);
  // This rank's post and completion, with nothing between them.
  Timing timed_step();

  // With what the sampler knows of all its rows.
  [[nodiscard]] CaseResult result(std::vector<Row> rows, std::vector<Series> series) const;

 private:
  static void on_poll(void* sampler);
  std::optional<Timing> compute_alone(double work_us);
  Timing time_step(double work_us);
  Clock::duration compute_in_parts(double work_us);
  void run_work(double work_us);
  template <class Work>
  void with_progress(Work work);
  void verify();

  Session& session_;
  Operation& operation_;
  const Label& label_;
  Side side_;
  bool computes_;
  ThreadMeter meter_;
  StartLine start_{session_};
  Mode mode_ = Mode::none;
  Round round_ = 0;
  // The progress thread writes these; its stop orders them before the rank's reads.
  bool thread_has_device_ = false;
  std::exception_ptr thread_failure_;
};

}  // namespace overlap::micro
